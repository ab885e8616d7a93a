// An open cassette. It is replayed twice over, so that the timeline and the forms never move each other.

import { Component, type Modules } from "./component.ts";
import type { Tool } from "./types.ts";
import type { Variables } from "./wasi.ts";

export class Cassette {
  /** Allows what the recording did, so that its calls give the same bytes. */
  readonly timeline: Component;
  readonly tools: Tool[];
  forms: Component;
  isSimulating: boolean;
  readonly #open: (variables: Variables) => Component;

  constructor(modules: Modules, name: string, bytes: Uint8Array, isSimulating: boolean) {
    this.#open = (variables) => new Component(modules, name, bytes, variables);
    this.timeline = this.#open({});
    this.isSimulating = isSimulating;
    this.forms = this.#openForms();
    this.tools = this.forms.tools();
  }

  /** Starts the forms' replay over. */
  simulate(isSimulating: boolean): void {
    this.isSimulating = isSimulating;
    this.forms = this.#openForms();
  }

  /** Everything is allowed, since no write goes further than this page. */
  #openForms(): Component {
    return this.#open({ FORTITAPE_ALLOW: "appliance-wide", FORTITAPE_SIMULATE: String(this.isSimulating) });
  }
}
