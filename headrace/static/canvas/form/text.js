// A text box that grows, and shows its {{ expressions }}.

import { el, replace } from "../dom.js";

const EXPRESSION = /(\{\{.*?(?:\}\}|$))/s;

export const isTemplate = (value) => typeof value === "string" && value.includes("{{");

/**
 * @param {string} text
 * @param {(text: string) => void} set
 * @param {import("./schema.js").Context} context
 */
export function textBox(text, set, context, { multiline = false, placeholder = "" } = {}) {
  const formula = context.mode === "formula";
  const input = el("textarea.input", {
    rows: 1,
    placeholder,
    spellcheck: "false",
    "aria-label": context.label,
  });
  const shadow = el("div.text-shadow", { "aria-hidden": "true" });
  const box = el(`div.text-box${multiline ? ".multiline" : ""}`, {}, el("div.text-frame", {}, shadow, input));
  const paint = () => {
    box.classList.toggle("code", formula || (!multiline && isTemplate(input.value)));
    replace(
      shadow,
      input.value.split(EXPRESSION).map((part, index) => (index % 2 ? el("mark", {}, part) : part)),
    );
  };
  input.value = text;
  input.addEventListener("input", () => (paint(), set(input.value)));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !multiline) event.preventDefault();
  });
  paint();
  if (!context.fixed) context.assist?.(box, input, context);
  return box;
}

/** Help text, in which `this` is code. */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
