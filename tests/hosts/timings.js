// Node's part of timings.py.

import { performance } from "node:perf_hooks";
import process from "node:process";

const [tool, rounds] = process.argv.slice(2);
const began = performance.now();
const { fromEnvironment } = await import("../../examples/hosts/node/build/host/fortigate.js");
const { Tools } = await import("../../examples/hosts/node/build/host/tools.js");

const { targets, send } = fromEnvironment();
const known = {};
const tools = new Tools({ targets, send: (batch) => (known[JSON.stringify(batch)] ??= send(batch)) });
const { json: result } = tools.call(tool, "{}");
const load = performance.now() - began;
const calls = Array.from({ length: Number(rounds) }, () => {
  const before = performance.now();
  tools.call(tool, "{}");
  return performance.now() - before;
});
process.stdout.write(JSON.stringify({ load, calls, result }));
