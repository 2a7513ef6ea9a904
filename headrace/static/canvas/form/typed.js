// What the text in a box for any JSON stands for.

import { isNumeral, Num, parse } from "../json.js";

const PATH = /^\$\.[\p{L}_][\p{L}\p{N}_]*(?:\.[\p{L}\p{N}_*-]+|\[[^\]]+\])*$/u;
const QUOTED_OR_EXPRESSION = /"(?:[^"\\{]|\\.|\{\{.*?\}\}|\{)*?"|\{\{.*?\}\}/gs;

const looksLikeJson = (text) => /^\s*(\{\s*["']|\{\s*\w+\s*:|\[\s*["']|\[\s*\{(?!\{))/.test(text);

/** An expression may stand in place of a value, as in `{"id": {{ $.trigger.id }}}`. */
function readJson(text) {
  const quoted = (found) =>
    found[0] === '"'
      ? found.replace(/\{\{.*?\}\}/gs, (expression) => expression.replace(/(?<!\\)"/g, '\\"'))
      : JSON.stringify(found);
  for (const candidate of [text, text.replace(QUOTED_OR_EXPRESSION, quoted)]) {
    try {
      return parse(candidate);
    } catch {
      // It may be text.
    }
  }
  return text;
}

/** A number that would be sent with other characters, such as `12e3`, is more likely a code. */
export function valueOf(text, expressions = true) {
  const trimmed = text.trim();
  if (isNumeral(text)) return /[eE]|^-0$/.test(text) ? text : new Num(text);
  if (["true", "false", "null"].includes(text)) return parse(text);
  if (expressions && PATH.test(trimmed)) return `{{ ${trimmed} }}`;
  return /^(\[|"|\{(?!\{))/.test(trimmed) ? readJson(text) : text;
}

/** What the type menu cannot show of how `text` was read as `value`. */
export function noteOn(text, value, takesObjects) {
  if (value === text) return takesObjects && looksLikeJson(text) ? "This is not valid JSON yet, so it counts as text." : "";
  const unquoted = typeof value === "string" && text.trim() === `"${value}"`;
  return unquoted ? `The quotes are left out. To keep them, type "\\"${value}\\"".` : "";
}

/** Typed digits, `true` and `false` may be meant as text just as well. */
export const mayBeText = (value) => value instanceof Num || typeof value === "boolean";
