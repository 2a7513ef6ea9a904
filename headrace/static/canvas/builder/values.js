// Shows data: a value in a few words, a tree, and the paths into it.

import { el } from "../dom.js";
import { isObject, Num, stringify } from "../json.js";

export const KEY = String.raw`[\p{L}_][\p{L}\p{N}_]*(?:-[\p{L}\p{N}_]+)*`;
const PLAIN_KEY = new RegExp(`^${KEY}$`, "u");

export const segmentOf = (key) => (PLAIN_KEY.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

/** The keys or indexes of a value, with what each holds. */
export const membersOf = (value) => (isObject(value) || Array.isArray(value) ? [...value.entries()] : []);

/** The server ends a shortened list or object with a member that says so. */
export const isEllipsis = ([key, item]) =>
  key === "…" || (typeof key === "number" && /^… [\d,]+ more$/.test(item));

export function brief(value) {
  const kind = value instanceof Num ? "number" : typeof value === "string" ? "text" : "other";
  return el(`span.value.${kind}`, {}, stringify(value).slice(0, 200));
}

export function tree(value, depth = 0) {
  if (!membersOf(value).length) return el("div.tree", {}, el("div.tree-row", {}, brief(value)));
  const row = ([key, item]) => {
    const name = el("span.tree-key", {}, String(key));
    if (!membersOf(item).length)
      return el(
        "div.tree-row",
        {},
        name,
        typeof item === "string" ? el("span.value.text", {}, stringify(item)) : brief(item),
      );
    const open = depth < 2 && key !== "headers" && !(key > 0);
    return el(
      "details",
      { open },
      el("summary", {}, name, el("span.muted", {}, isObject(item) ? "{…}" : "[…]")),
      tree(item, depth + 1),
    );
  };
  return el("div.tree", {}, membersOf(value).map(row));
}
