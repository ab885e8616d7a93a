// Runs the fortitape tools in Node, against one FortiGate.
//
//     node build/host/main.js                  lists the tools
//     node build/host/main.js TOOL [JSON]      calls one
//
// It reads FORTIGATE_HOST (a URL), FORTIGATE_TOKEN and FORTIGATE_NAME.

import { fromEnvironment } from "./fortigate.js";
import { Tools } from "./tools.js";

const [tool, json = "{}"] = process.argv.slice(2);
const tools = new Tools(fromEnvironment());
if (tool === undefined) {
  console.log(tools.names().join("\n"));
} else {
  const outcome = tools.call(tool, json);
  console.log(outcome.json);
  process.exitCode = outcome.succeeded ? 0 : 1;
}
