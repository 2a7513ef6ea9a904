// A form made from a JSON Schema, and the problems shown in it.

import { el, replace } from "../dom.js";
import { record } from "./collections.js";
import { editors } from "./editors.js";
import { resolved } from "./schema.js";

/**
 * `set` is given the whole new value after each edit.
 * @param {{fixed?: boolean, examples?: object, assist?: Function}} options
 */
export function formOf(schema, value, set, options = {}) {
  const resolve = (part) => resolved(part, schema.$defs ?? {});
  return record(schema, value, set, { label: "", mode: "text", optional: true, resolve, editors, ...options });
}

/** The dotted keys from `root` down to an element. */
function keysOf(element, root) {
  const above = element.parentElement.closest("[data-key]");
  return above && root.contains(above)
    ? `${keysOf(above, root)}.${element.dataset.key}`
    : element.dataset.key;
}

/** The innermost element under `root` that stands for a dotted field, or for what holds it. */
export function elementFor(root, field) {
  const holds = (element) => `${field}.`.startsWith(`${keysOf(element, root)}.`);
  return [...root.querySelectorAll("[data-key]:has(> .problems)")].findLast(holds);
}

/**
 * Puts each problem under its field; one that has none here goes under `root`'s own list.
 * @param {{field: string | null, message: string, severity?: string, create?: {label: string, href: string}}[]} problems
 */
export function showProblems(root, problems) {
  const found = Map.groupBy(problems, ({ field }) => elementFor(root, field) ?? root);
  for (const list of root.querySelectorAll(".problems")) {
    const own = found.get(list.parentElement) ?? [];
    if (list.textContent === own.map((each) => each.message + (each.create?.label ?? "")).join("")) continue;
    list.setAttribute("aria-live", "polite");
    replace(
      list,
      own.map(({ message, severity, create }) =>
        el(
          `p.field-error.${severity ?? "error"}`,
          {},
          message,
          create && el("a", { href: create.href, target: "_blank" }, create.label),
        ),
      ),
    );
    const input = list.parentElement.querySelector(
      ":scope > .slot > .input, :scope > .slot > .text-box .input",
    );
    input?.setAttribute(
      "aria-invalid",
      own.some((each) => each.severity !== "warning"),
    );
  }
}
