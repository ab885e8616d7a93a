// An outcome: readable on the left, its JSON on the right.

import { type Child, badge, h } from "./dom.ts";
import { code, saveButton } from "./json.ts";
import { isObject, parse, plain } from "./text.ts";
import type { JsonObject, Outcome } from "./types.ts";
import { view } from "./views/index.ts";
import { tables } from "./views/tables.ts";

export function result(tool: string, { failed, json }: Outcome, ...labels: Child[]): HTMLElement {
  const value = parse(json);
  const object = isObject(value) ? value : { result: value };
  const readable = failed && isObject(object.error) ? error(object.error) : view(tool, object);
  const isSimulated = (failed && isObject(object.error) ? object.error : object).simulated === true;
  const panel = (name: string, head: Child[], body: Node) =>
    h("section", `card ${name}`, h("header", "", ...head), Object.assign(h("div", "body", body), { tabIndex: 0 }));
  return h(
    "div",
    "result",
    panel("readable", [h("h2", "", "Result"), isSimulated && badge("warn", "simulated"), ...labels], readable),
    panel("raw", [h("h2", "", "JSON"), saveButton(`${tool}.json`, json)], code(json)),
  );
}

function error({ type = "Error", message = "", ...details }: JsonObject): HTMLElement {
  delete details.tool;
  return h("div", "", h("div", "error", h("strong", "", plain(type)), h("p", "", plain(message))), tables(details));
}
