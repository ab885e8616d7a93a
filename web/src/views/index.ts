// The readable side of a result.

import type { JsonObject } from "../types.ts";
import { tables } from "./tables.ts";
import { timeline } from "./timeline.ts";

/** Draws a tool's result. Returning nothing falls back to the tables. */
export type View = (result: JsonObject) => HTMLElement | undefined;

/** To give a tool a view of its own, put a file in this folder and add `["tool_name", view]` here. */
const VIEWS = new Map<string, View>([
  ["execution_tree", timeline],
  ["span_subtree", timeline],
]);

export function view(tool: string, result: JsonObject): HTMLElement {
  return VIEWS.get(tool)?.(result) ?? tables(result);
}
