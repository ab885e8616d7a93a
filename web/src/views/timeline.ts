// A FortiAI trace as a timeline: a row for each step, with a bar where it ran.

import { badge, disclosure, h, paged } from "../dom.ts";
import { count, duration, isObject, plain } from "../text.ts";
import type { Json, JsonObject } from "../types.ts";
import { tables } from "./tables.ts";

const KINDS = new Map<Json | undefined, string>([
  ["AGENT", "agent"],
  ["LLM", "llm"],
  ["TOOL", "tool"],
]);
/** These fail in sound runs too. */
const PLUMBING = new Set<Json | undefined>(["Data Masking", "Data Unmasking"]);
const TICKS = 4;
const DEEPEST_INDENT = 12;

interface Step {
  span: JsonObject;
  depth: number;
  /** Milliseconds. NaN if the span does not say. */
  start: number;
  length: number;
}

export function timeline({ root, ...rest }: JsonObject): HTMLElement | undefined {
  if (!isObject(root)) return undefined;
  const steps = [...walk(root, 0)];
  const timed = steps.filter(({ start }) => !Number.isNaN(start));
  const first = timed.reduce((least, { start }) => Math.min(least, start), Infinity);
  const whole = timed.reduce((most, { start, length }) => Math.max(most, start - first + (length || 0)), 1);

  const tick = (_: unknown, at: number) => h("span", "", duration((whole * at) / TICKS));
  const axis = h("div", "axis", ...Array.from({ length: TICKS }, tick));
  const legend = [...KINDS.values()].map((kind) => h("span", `kind-${kind}`, h("i", "mark"), kind));
  const head = h("div", "line head", h("span", "legend", ...legend), axis, h("span", "took", duration(whole)));
  const rows = h("div");
  const more = paged(rows, steps.length, (from, end) => steps.slice(from, end).map((step) => row(step, first, whole)));
  const { traces, ...facts } = rest;
  if (Array.isArray(traces)) facts.traces = traces.length;
  return h("div", "tables", tables(facts), h("div", "timeline", head, rows, more));
}

function* walk(span: JsonObject, depth: number): Generator<Step> {
  const start = instant(span.start_time);
  const length = typeof span.duration_ms === "number" ? span.duration_ms : instant(span.end_time) - start;
  yield { span, depth, start, length };
  for (const child of children(span)) yield* walk(child, depth + 1);
}

const children = (span: JsonObject) => (Array.isArray(span.children) ? span.children.filter(isObject) : []);
const instant = (time: Json | undefined) => (typeof time === "string" ? Date.parse(time) : NaN);

/** Opening it shows the span's own fields. */
function row({ span, depth, start, length }: Step, first: number, whole: number): HTMLElement {
  const failed = span.status === "ERROR";
  const hidden = typeof span.child_count === "number" ? count(span.child_count, "step") : "steps";
  const name = h(
    "span",
    "name",
    h("i", "mark"),
    h("span", "", plain(span.name ?? "(unnamed)")),
    failed && badge(PLUMBING.has(span.name) ? "" : "bad", "error"),
    span.status === "RUNNING" && badge("warn", "running"),
    span.children_truncated === true && badge("", `${hidden} not loaded`),
  );
  name.style.paddingLeft = `${(Math.min(depth, DEEPEST_INDENT) * 14).toString()}px`;

  const bar = h("i", "extent");
  const share = (ms: number) => `${((100 * ms) / whole).toFixed(2)}%`;
  bar.style.left = share(start - first);
  bar.style.width = share(length || 0);
  const track = h("span", "track", !Number.isNaN(start) && bar);
  const took = h("span", "took", Number.isNaN(length) ? "" : duration(length));

  const own = Object.fromEntries(Object.entries(span).filter(([key]) => key !== "children"));
  const line = h("span", "line", name, track, took);
  return disclosure(`step kind-${KINDS.get(span.span_type) ?? "other"}`, [line], () => tables(own));
}
