// Field, operator and value rows for a test. They are only a way to write its expression.

import { button, el, replace, tool } from "../dom.js";
import { isNumeral, Num, stringify } from "../json.js";
import { focusIn } from "./collections.js";
import { select } from "./scalars.js";
import { isTemplate, textBox } from "./text.js";
import { mayBeText, valueOf } from "./typed.js";

/** How each operator is written: A is the field and B the value. */
const OPERATORS = {
  "is equal to": "A == B",
  "is not equal to": "A != B",
  "is greater than": "A > B",
  "is at least": "A >= B",
  "is less than": "A < B",
  "is at most": "A <= B",
  contains: "contains(A, B)",
  "does not contain": "not contains(A, B)",
  "starts with": "starts_with(A, B)",
  "ends with": "ends_with(A, B)",
  "matches pattern": "matches(A, B)",
  "is empty": "is_empty(A ?? null)",
  "is not empty": "not is_empty(A ?? null)",
};
/**
 * The forms for a typed value that may be meant as text, such as 90210. T is that text. Data from
 * a form or a query has it in quotes, and JSON often does not.
 */
const EITHER_TYPE = {
  "is equal to": "A in [B, T]",
  "is not equal to": "A not in [B, T]",
  "is greater than": "number(A) > B",
  "is at least": "number(A) >= B",
  "is less than": "number(A) < B",
  "is at most": "number(A) <= B",
  contains: 'contains(A, type_of(A) == "list" and B in A ? B : T)',
  "does not contain": 'not contains(A, type_of(A) == "list" and B in A ? B : T)',
  "starts with": "starts_with(text(A), T)",
  "ends with": "ends_with(text(A), T)",
  "matches pattern": "matches(text(A), T)",
};
const OPERAND = "((?!not\\b)[^\\s()<>=!|&?]*(?:\\(_*\\)[^\\s()<>=!|&?]*)*)";
const PATTERNS = Object.entries(OPERATORS).map(([operator, form]) => {
  const pattern = form.replace(/[()?]/g, "\\$&").replace(/[AB]/g, OPERAND);
  return [operator, new RegExp(`^${pattern}$`, "d"), form.indexOf("(")];
});

/** The text with `_` for what is quoted or in brackets, except the brackets opened at `open`. */
function masked(text, open = -1) {
  let depth = 0;
  const unquoted = text.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs, (quoted) =>
    "_".repeat(quoted.length),
  );
  return unquoted.replace(/[^]/g, (character, at) => {
    if (at === open) return character;
    if ("([{".includes(character)) return depth++ ? "_" : character;
    if (")]}".includes(character) && depth) return --depth ? "_" : character;
    return depth ? "_" : character;
  });
}

const bare = (text) =>
  text
    .trim()
    .replace(/^\{\{(.*)\}\}$/s, "$1")
    .trim();
const ungrouped = (text) => (/^\(_*\)$/.test(masked(text)) ? text.slice(1, -1) : text);
const grouped = (text) => (/[\s<>=!|&?]/.test(masked(text)) ? `(${text})` : text);

function readValue(text) {
  if (isNumeral(text)) return new Num(text);
  if (/^'[^'\\]*'$/.test(text)) return text.slice(1, -1);
  try {
    const value = JSON.parse(text);
    if (value === null || typeof value !== "object") return value;
  } catch {
    // It is an expression.
  }
  return `{{ ${ungrouped(text)} }}`;
}

function writeValue(value) {
  if (!isTemplate(value)) return stringify(value ?? null);
  const parts = value
    .split(/\{\{(.*?)\}\}/s)
    .map((part, index) => (index % 2 ? grouped(part.trim()) : part && stringify(part)))
    .filter(Boolean);
  return parts.length > 1 ? `join([${parts.join(", ")}], "")` : parts[0];
}

function writeRule({ field, operator, value, isGuess }) {
  const parts = { A: grouped(bare(field)), B: writeValue(value), T: stringify(String(value)) };
  return ((isGuess && EITHER_TYPE[operator]) || OPERATORS[operator]).replace(/[ABT]/g, (part) => parts[part]);
}

function readEitherType(text) {
  const value = valueOf(/([^\s"]*)(?:"[\])])?$/.exec(text)[1]);
  if (!mayBeText(value)) return undefined;
  for (const [operator, form] of Object.entries(EITHER_TYPE)) {
    const rest = text.slice(form.indexOf("A"));
    const field = ungrouped(rest.slice(0, /^(?:\(_*\)|[^\s,()])*/.exec(masked(rest))[0].length));
    const rule = { field, operator, value, isGuess: true };
    if (field && writeRule(rule) === text) return rule;
  }
}

function readRule(text) {
  const either = readEitherType(text);
  if (either) return either;
  for (const [operator, pattern, open] of PATTERNS) {
    const [, field, value] =
      pattern.exec(masked(text, open))?.indices.map((span) => text.slice(...span)) ?? [];
    if (field && value !== "")
      return { field: ungrouped(field), operator, value: value === undefined ? "" : readValue(value) };
  }
}

/** The rows that an expression stands for; undefined if rows cannot say it. */
export function readRules(expression) {
  if (typeof expression !== "string") return undefined;
  const text = bare(expression);
  const joints = [...masked(text).matchAll(/ (and|or) /g)];
  const starts = [0, ...joints.map((joint) => joint.index + joint[0].length)];
  const rules = starts.map((start, index) => readRule(text.slice(start, joints[index]?.index).trim()));
  const [joint = "and", other] = new Set(joints.map(([, word]) => word));
  // Braces in a quoted value would be read as an expression once they stood in a row.
  return rules.every(Boolean) && !other && !/\{\{|\}\}/.test(text) ? { rules, joint } : undefined;
}

export function writeRules({ rules, joint }) {
  const written = rules.filter((rule) => bare(rule.field)).map(writeRule);
  return written.length ? `{{ ${written.join(` ${joint} `)} }}` : undefined;
}

export function conditionRows(schema, value, set, context) {
  const blank = () => ({ field: "", operator: "is equal to", value: "" });
  const test = readRules(value) ?? { rules: [blank()], joint: "and" };
  const holder = el("div.collection");
  const edit = (target, key) => (made) => ((target[key] = made), set(writeRules(test)));
  const rearrange = (rules) => {
    edit(test, "rules")(rules);
    show();
    focusIn([...holder.querySelectorAll(".rule")].at(-1));
  };
  const row = (rule, index) => {
    const named = (name) => ({ ...context, label: `${name} ${index + 1}`, blank: "", example: "Value" });
    const { body, switcher } = context.editors.anyValue(
      rule.value,
      (made, isGuess) => ((rule.isGuess = isGuess), edit(rule, "value")(made)),
      { ...named("Value"), mode: "text" },
      ["text", "number", "boolean", "null"],
    );
    const compared = el(
      "div.entry",
      { hidden: !OPERATORS[rule.operator].includes("B") },
      body,
      el("div.entry-tools", {}, switcher),
    );
    const choose = (operator) => (
      edit(rule, "operator")(operator),
      (compared.hidden = !OPERATORS[operator].includes("B"))
    );
    return el(
      "div.rule",
      {},
      textBox(rule.field, edit(rule, "field"), named("Field"), { placeholder: "Field" }),
      test.rules.length > 1 &&
        tool("x", `Remove rule ${index + 1}`, () => rearrange(test.rules.toSpliced(index, 1))),
      el(
        "div.rule-test",
        {},
        select(
          `Operator ${index + 1}`,
          Object.keys(OPERATORS).map((name) => [name, name]),
          rule.operator,
          choose,
        ),
        compared,
      ),
    );
  };
  const show = () =>
    replace(
      holder,
      test.rules.length > 1 &&
        select(
          "How the rules combine",
          [
            ["and", "All of these"],
            ["or", "Any of these"],
          ],
          test.joint,
          edit(test, "joint"),
          ".short",
        ),
      el("div.rows", {}, test.rules.map(row)),
      button("Add rule", "plus", "ghost.small.adder", () => rearrange([...test.rules, blank()])),
    );
  show();
  return holder;
}
