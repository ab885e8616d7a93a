// An open cassette: one instance of the standalone component. All replay logic is in there.

import { type Root, instantiate } from "../generated/standalone.js";
import type { CallOutline, Outcome, Overview, RecordedCall, Tool } from "./types.ts";
import { wasi } from "./wasi.ts";

export type Modules = Map<string, WebAssembly.Module>;

export class Cassette {
  readonly name: string;
  readonly overview: Overview;
  readonly tools: Tool[];
  readonly #component: Root;

  /** Throws an error that says what is wrong with the file. */
  constructor(modules: Modules, name: string, bytes: Uint8Array) {
    this.name = name;
    this.#component = instantiate((file) => modules.get(file) as WebAssembly.Module, wasi({}));
    this.overview = this.#ask((it) => it.openCassette(name, bytes)) as Overview;
    this.tools = this.#ask((it) => it.listTools()) as Tool[];
  }

  calls(first: number, count: number): CallOutline[] {
    return this.#ask((it) => it.recordedCalls(first, count)) as CallOutline[];
  }

  recorded(number: number): RecordedCall {
    return this.#ask((it) => it.recordedCall(number)) as RecordedCall;
  }

  /** Puts the replay where the recording was just before this call. */
  seek(number: number): void {
    this.#component.seek(number);
  }

  call(tool: string, json: string): Outcome {
    return this.#attempt((it) => it.callTool(tool, json));
  }

  #attempt(work: (component: Root) => string): Outcome {
    try {
      return { failed: false, json: work(this.#component) };
    } catch (error) {
      // The bindings throw the error side of a result as it is.
      if (typeof error === "string") return { failed: true, json: error };
      throw new Error(`The component crashed on ${this.name}; open the file again. ${String(error)}`, { cause: error });
    }
  }

  #ask(work: (component: Root) => string): unknown {
    const { failed, json } = this.#attempt(work);
    if (failed) throw new Error((JSON.parse(json) as { error: { message: string } }).error.message);
    return JSON.parse(json);
  }
}
