// The recorded calls as a timeline, and the tools.

import type { Cassette } from "./cassette.ts";
import { type Child, badge, button, fill, h, paged } from "./dom.ts";
import { clock, day, isObject, parse } from "./text.ts";
import type { CallOutline, Tool } from "./types.ts";

const MOST_TICKS = 16;
const LONGEST_SUMMARY = 200;

export interface Choices {
  onCall: (number: number) => void;
  onTool: (tool: Tool) => void;
}

/** Starts by choosing the first call that is no step of a snapshot, or else the first tool. */
export function sidebar(parent: HTMLElement, cassette: Cassette, { onCall, onTool }: Choices): void {
  const entry: Entry = (className, onChoose, ...children) => {
    const choose = () => {
      parent.querySelector("[aria-current]")?.removeAttribute("aria-current");
      element.ariaCurrent = "true";
      onChoose();
    };
    const element = button(`entry ${className}`, choose, ...children);
    return element;
  };
  const panels = [
    { name: "Timeline", total: cassette.timeline.overview.calls, content: timeline(cassette, entry, onCall) },
    { name: "Tools", total: cassette.tools.length, content: toolList(cassette.tools, entry, onTool) },
  ];
  const show = (chosen: number) => {
    panels.forEach(({ content }, at) => (content.hidden = at !== chosen));
    tabs.forEach((tab, at) => (tab.ariaPressed = String(at === chosen)));
  };
  const tabs = panels.map(({ name, total }, at) =>
    button("", () => show(at), name, h("span", "count", total.toLocaleString("en"))),
  );
  fill(parent, h("div", "tabs", ...tabs), ...panels.map(({ content }) => content));
  const first = parent.querySelector<HTMLElement>(".entry:not(.snapshot)");
  show(first?.classList.contains("call") ? 0 : 1);
  first?.click();
}

type Entry = (className: string, onChoose: () => void, ...children: Child[]) => HTMLElement;

function timeline(cassette: Cassette, entry: Entry, onCall: Choices["onCall"]): HTMLElement {
  const titles = new Map(cassette.tools.map(({ name, title }) => [name, title]));
  let lastDay = "";
  const item = (call: CallOutline, number: number) => {
    const heading = day(call.started) === lastDay ? [] : [h("h2", "", `${day(call.started)} UTC`)];
    lastDay = day(call.started);
    const kind = call.failed ? "failed" : call.exchanges.some((it) => it.writes) ? "writes" : "reads";
    const title = h("span", "title", h("b", "", call.tool), h("time", "", clock(call.started)));
    const detail = h("span", "detail", h("span", "", summary(call) || titles.get(call.tool)), ticks(call));
    const isStep = call.tool.startsWith("snapshot_");
    showSteps.hidden &&= !isStep;
    const element = entry(`call ${kind}${isStep ? " snapshot" : ""}`, () => onCall(number), title, detail);
    return [...heading, Object.assign(element, { title: kind })];
  };
  // A snapshot takes dozens of steps, which would bury the calls that someone made.
  const list = h("div", "folded");
  const unfold = () => {
    list.classList.remove("folded");
    showSteps.remove();
  };
  const showSteps = Object.assign(button("quiet", unfold, "Show the steps of the snapshot"), { hidden: true });
  const page = (first: number, end: number) =>
    cassette.timeline.calls(first, end - first).flatMap((call, at) => item(call, first + at));
  return h("div", "panel", showSteps, list, paged(list, cassette.timeline.overview.calls, page));
}

function summary(call: CallOutline): string {
  const given = parse(call.arguments);
  const values = isObject(given) ? Object.values(given).filter((it) => typeof it === "string") : [];
  return values.join(" · ").slice(0, LONGEST_SUMMARY);
}

/** One mark for each exchange. */
function ticks({ exchanges }: CallOutline): HTMLElement {
  const marks = exchanges.slice(0, MOST_TICKS).map(({ status = 500, writes }) => {
    return h("i", status >= 400 ? "failed" : writes ? "writes" : "");
  });
  return h("span", "ticks", ...marks, exchanges.length > MOST_TICKS && "+");
}

function toolList(tools: Tool[], entry: Entry, onTool: Choices["onTool"]): HTMLElement {
  const filter = Object.assign(h("input"), { type: "search", placeholder: "Find a tool", ariaLabel: "Find a tool" });
  const list = h("div");
  const item = (tool: Tool) => {
    const title = h("span", "title", h("b", "", tool.name), tool.ceiling !== "read" && badge("warn", tool.ceiling));
    return entry("tool", () => onTool(tool), title, h("span", "detail", h("span", "", tool.title)));
  };
  const show = () => {
    const wanted = filter.value.trim().toLowerCase();
    const found = tools.filter((tool) => `${tool.name} ${tool.title}`.toLowerCase().includes(wanted));
    const group = (name: string) => [h("h2", "", name), ...found.filter((it) => it.toolset === name).map(item)];
    const groups = [...new Set(found.map((tool) => tool.toolset))].flatMap(group);
    fill(list, ...groups, found.length === 0 && h("p", "empty", "No tool matches."));
  };
  filter.addEventListener("input", show);
  show();
  return h("div", "panel", filter, list);
}
