// A tool's form, from its schema. Values go in as text, which the component reads as the right type.

import { h, prose } from "./dom.ts";
import { isObject, parse, plain } from "./text.ts";
import type { Json, Schema } from "./types.ts";

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** With fewer arguments given or required than this, the next ones are shown too. */
const FEWEST_SHOWN = 4;

/** `start` holds the first values and `onRun` gets the last, both as JSON. */
export function form(schema: Schema, start: string, onRun: (json: string) => void): HTMLElement {
  const parsed = parse(start);
  const values = new Map(Object.entries(isObject(parsed) ? parsed : {}));
  let isEdited = false;
  const [main, others] = [h("div", "fields"), h("div", "fields")];
  const properties = Object.entries(schema.properties ?? {});
  const needed = new Set([...(schema.required ?? []), ...values.keys()]);
  const shown = new Set([...new Set([...needed, ...properties.map(([name]) => name)])].slice(0, FEWEST_SHOWN));
  for (const [name, property] of properties) {
    const isRequired = schema.required?.includes(name) ?? false;
    const input = Object.assign(control(property, values.get(name)), { name, required: isRequired });
    input.addEventListener("input", () => {
      isEdited = true;
      if (input.value === "") values.delete(name);
      else values.set(name, input.value);
    });
    const title = h("span", "name", name, isRequired && h("i", "", "required"));
    const label = h("label", "", title, input, h("small", "", ...prose(property.description ?? "")));
    label.title = property.description ?? "";
    (needed.has(name) || shown.has(name) ? main : others).append(label);
  }
  const rest = others.childElementCount > 0 && h("details", "", h("summary", "", "More arguments"), others);
  const element = h("form", "card", h("div", "inputs", main, rest), h("button", "primary", "Run"));
  // The tool's own message about a missing argument is the better one.
  element.noValidate = true;
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    onRun(isEdited ? JSON.stringify(Object.fromEntries(values)) : start);
  });
  return element;
}

function control(schema: Schema, value: Json | undefined): Control {
  const text = value === undefined || value === null ? "" : plain(value);
  const fallback = schema.default === undefined ? "" : plain(schema.default);
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (choices) {
    const options = [...new Set([...choices.map(plain), text])].filter(Boolean).map((it) => new Option(it, it));
    const unset = new Option(fallback && `default (${fallback})`, "");
    return Object.assign(h("select", "", unset, ...options), { value: text });
  }
  const isWords = schema.type === "array" && schema.items?.type === "string";
  const isJson = schema.type === "object" || (schema.type === "array" && !isWords);
  const hint = isJson ? `JSON ${String(schema.type)}` : isWords ? "one, two" : "";
  const input = isJson || text.includes("\n") ? h("textarea") : h("input");
  return Object.assign(input, { value: text, placeholder: fallback || hint, spellcheck: false, autocomplete: "off" });
}
