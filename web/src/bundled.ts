// What build.js has packed into the page.

import type { Modules } from "./component.ts";
import { byId } from "./dom.ts";

interface Packed {
  modules: Record<string, string>;
  name: string;
  cassette: string;
}

export async function unpack(): Promise<{ modules: Modules; demo: File }> {
  const packed = JSON.parse(byId("bundled").textContent) as Packed;
  const compiled = Object.entries(packed.modules).map(async ([name, base64]) => [name, await compile(base64)] as const);
  return { modules: new Map(await Promise.all(compiled)), demo: new File([decode(packed.cassette)], packed.name) };
}

async function compile(base64: string): Promise<WebAssembly.Module> {
  const stream = new Blob([decode(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(stream).arrayBuffer());
}

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
}
