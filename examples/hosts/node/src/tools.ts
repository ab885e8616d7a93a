// The component, as jco has turned it into JavaScript.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { WASIShim } from "@bytecodealliance/preview2-shim/instantiation";
import type { Failure } from "#component/interfaces/fortitape-tools-host.js";
import { type ImportObject, type Root, instantiate } from "#component/tools.js";

type Host = ImportObject["fortitape:tools/host@0.1.0"];

/** The two imports that need real work. */
export type Appliances = Pick<Host, "targets" | "send">;

const stubs: Omit<Host, keyof Appliances> = {
  setting: (name) => (name === "allow" ? "read" : undefined),
  now: () => BigInt(Date.now()),
  sleep: (milliseconds) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(milliseconds)),
  random: (length) => randomBytes(length),
  progress: () => undefined,
  conceal: () => undefined,
  recall: () => undefined,
  remember: () => {
    const payload: Failure = { kind: "refused", message: "This host keeps no notes." };
    throw Object.assign(new Error(payload.message), { payload });
  },
  crashed: console.error,
};

/** Compiles the component once, and gives each call a fresh instance. */
export class Tools {
  readonly #modules = new Map<string, WebAssembly.Module>();
  readonly #imports: ImportObject;

  constructor({ targets, send }: Appliances) {
    const wasi = new WASIShim({ sandbox: { env: {}, args: [], preopens: {}, enableNetwork: false } });
    // jco's types name each interface with its version, but its code looks them up without.
    const imports = { ...wasi.getImportObject(), "fortitape:tools/host": { ...stubs, targets, send } };
    this.#imports = imports as unknown as ImportObject;
  }

  names(): string[] {
    const tools = JSON.parse(this.#instance().listTools()) as { name: string; product: string }[];
    return tools.filter((tool) => tool.product === "fortigate").map((tool) => tool.name);
  }

  call(tool: string, json: string): { succeeded: boolean; json: string } {
    const instance = this.#instance();
    try {
      return { succeeded: true, json: instance.callTool(tool, json) };
    } catch (error) {
      if (!instance._util.isComponentError(error)) throw error;
      return { succeeded: false, json: String(error.payload) };
    }
  }

  #instance(): Root {
    return instantiate((name) => this.#module(name), this.#imports);
  }

  #module(name: string): WebAssembly.Module {
    const compile = () => new WebAssembly.Module(readFileSync(new URL(`../component/${name}`, import.meta.url)));
    const module = this.#modules.get(name) ?? compile();
    this.#modules.set(name, module);
    return module;
  }
}
