// The `decisions` widget: a Rules step's rows as a table, with a column for each input and outcome.

import { button, el, replace, tool } from "../dom.js";
import {
  getIn,
  isNumeral,
  isObject,
  listOr,
  Num,
  objectOr,
  parse,
  renameKey,
  setIn,
  stringify,
} from "../json.js";
import { select } from "./scalars.js";
import { isTemplate } from "./text.js";
import { openWide } from "./wide-dialog.js";

const WORDS = {
  "==": "is",
  "!=": "is not",
  "<=": "≤",
  ">=": "≥",
  in: "is one of",
  not_in: "is none of",
  not_contains: "does not contain",
  empty: "is empty",
};
const wordFor = (operator) => WORDS[operator] ?? operator.replaceAll("_", " ");
const LISTS = ["in", "not_in", "between"];
const TEXTS = ["starts_with", "ends_with", "matches"];
const ITEM = /\s*("(?:[^"\\]|\\.)*"(?=\s*(?:,|$))|(?:\{\{.*?\}\}|[^,])+)/g;
const SUMMARISED = 6;

/** As typed in a cell: 5 is a number, and "5" is text. */
function read(text) {
  if (isNumeral(text)) return new Num(text);
  try {
    return /^(true|false|null|["[].*|\{(?!\{).*)$/.test(text) ? parse(text) : text;
  } catch {
    return text;
  }
}

const isBare = (value) =>
  typeof value === "string" && value === value.trim() && !/[\n\r]/.test(value) && read(value) === value;
const write = (value) => (isBare(value) ? value : stringify(value ?? null));
const writeItem = (value) => (isBare(value) && value && !value.includes(",") ? value : stringify(value));

function readOperand(operator, text) {
  if (TEXTS.includes(operator)) return text;
  if (!LISTS.includes(operator)) return read(text.trim());
  const items = [...text.matchAll(ITEM)]
    .map(([, item]) => item.trim())
    .filter(Boolean)
    .map(read);
  return items.length === 1 && (isTemplate(items[0]) || Array.isArray(items[0])) ? items[0] : items;
}

function writeOperand(operator, operand) {
  if (TEXTS.includes(operator) && typeof operand === "string") return operand;
  const flat = Array.isArray(operand) && !operand.some((item) => isObject(item) || Array.isArray(item));
  return LISTS.includes(operator) && flat ? operand.map(writeItem).join(", ") : write(operand);
}

/** A cell's operators with their operands. A bare value or list is short for == or in. */
const testsOf = (cell) =>
  cell === undefined ? [] : isObject(cell) ? [...cell] : [[Array.isArray(cell) ? "in" : "==", cell]];
const whenOf = (row) => objectOr(getIn(row, ["when"]));

function summary(rows) {
  const said = (row) =>
    [...whenOf(row)].flatMap(([name, cell]) =>
      testsOf(cell).map((test) => `${name} ${wordFor(test[0])} ${writeOperand(...test)}`),
    );
  const line = (row) =>
    el(
      "li",
      {},
      said(row).join(" and ") || "Always",
      el("span.muted", {}, " → "),
      el("code", {}, write(getIn(row, ["then"]))),
    );
  const more = rows.length - SUMMARISED;
  return [
    rows.length > 0 && el("ol.decision-lines", {}, rows.slice(0, SUMMARISED).map(line)),
    more > 0 && el("p.muted", {}, `and ${more} more`),
  ];
}

class Table {
  element = el("div.stack.tight.decisions");

  constructor(rows, inputs, operators, editors, set) {
    Object.assign(this, { rows, inputs, operators, editors, set });
    this.#show();
  }

  #edit(path, value) {
    this.set((this.rows = setIn(this.rows, path, value)));
  }

  /** For an edit that changes the table's shape. `focus` is the name of a control. */
  #reshape(rows, focus) {
    this.set((this.rows = rows));
    this.#show();
    const controls = [...this.element.querySelectorAll("[aria-label]:enabled")];
    (controls.find((each) => each.ariaLabel === focus) ?? controls.at(-1)).focus();
  }

  /** The keys of the outcomes, if they are all objects. */
  get #outcomes() {
    const all = this.rows.map((row) => getIn(row, ["then"]));
    return all.every(isObject) ? [...new Set(all.flatMap((each) => [...each.keys()]))] : [];
  }

  #withOutcomes(change) {
    return this.rows.map((row) => setIn(row, ["then"], change(getIn(row, ["then"]))));
  }

  #test(index, name, [operator, operand], at) {
    const label = `${name} in row ${index + 1}${at ? `, test ${at + 1}` : ""}`;
    const changed = (...test) => {
      const tests = testsOf(whenOf(this.rows[index]).get(name)).toSpliced(at, 1, ...(test[0] ? [test] : []));
      return setIn(this.rows, [index, "when", name], tests.length ? new Map(tests) : undefined);
    };
    const oninput = () => this.#edit([], changed(operator, readOperand(operator, input.value)));
    const placeholder =
      operator === "between" ? "least, greatest" : LISTS.includes(operator) ? "a, b, c" : "Value";
    const input = el("input.input", {
      value: operator && writeOperand(operator, operand),
      placeholder,
      hidden: !operator,
      spellcheck: "false",
      "aria-label": `Value for ${label}`,
      oninput,
    });
    const choose = (chosen) =>
      this.#reshape(
        changed(chosen, chosen === "empty" || readOperand(chosen, input.value)),
        `Test of ${label}`,
      );
    const taken = testsOf(whenOf(this.rows[index]).get(name)).map(([other]) => other);
    const free = this.operators.filter((each) => each === operator || !taken.includes(each));
    return el(
      "div.decision-test",
      {},
      select(
        `Test of ${label}`,
        [["", "Any"], ...free.map((each) => [each, wordFor(each)])],
        operator,
        choose,
      ),
      input,
    );
  }

  #row(row, index, inputs, outcomes) {
    const name = `row ${index + 1}`;
    const tests = (input) => {
      const found = testsOf(whenOf(row).get(input));
      return el(
        "td",
        {},
        (found.length ? found : [["", ""]]).map((test, at) => this.#test(index, input, test, at)),
      );
    };
    const outcome = (key) => {
      const path = [index, "then", ...(key === undefined ? [] : [key])];
      const context = {
        label: `${key ?? "Outcome"} of ${name}`,
        mode: "text",
        blank: "",
        resolve: (schema) => schema,
        editors: this.editors,
      };
      const set = (made) => this.#edit(path, made);
      const { body, switcher } = this.editors.anyValue(getIn(this.rows, path), set, context);
      return el("td.outcome", {}, el("div.entry", {}, body, el("div.entry-tools", {}, switcher)));
    };
    const spliced = (at, count, made, focus) => () =>
      this.#reshape(this.rows.toSpliced(at, count, ...made(this.rows[index])), focus);
    const tools = [
      tool(
        "arrow-up",
        `Move ${name} up`,
        spliced(index - 1, 2, (own) => [own, this.rows[index - 1]], `Move row ${index} up`),
        { disabled: !index },
      ),
      tool(
        "copy",
        `Duplicate ${name}`,
        spliced(index, 0, (own) => [own], `Duplicate row ${index + 2}`),
      ),
      tool(
        "x",
        `Remove ${name}`,
        spliced(index, 1, () => [], `Remove ${name}`),
      ),
    ];
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, index + 1),
      inputs.map(tests),
      (outcomes.length ? outcomes : [undefined]).map(outcome),
      el("td", {}, el("div.entry-tools", {}, tools)),
    );
  }

  #outcomeHeading(key, at) {
    // The cells are made again when the name is settled, because each knows its key.
    const onchange = ({ target }) => {
      const name = target.value.trim();
      if (!name || this.#outcomes.includes(name)) return void (target.value = key);
      this.#reshape(
        this.#withOutcomes((then) => renameKey(then, key, name)),
        `${name} of row 1`,
      );
    };
    const remove = () =>
      this.#reshape(
        this.#withOutcomes((then) => (this.#outcomes.length > 1 ? setIn(then, [key], undefined) : "")),
      );
    const name = el("input.input.key", { value: key, "aria-label": `Name of outcome ${at + 1}`, onchange });
    return el(
      "th.outcome",
      { scope: "col" },
      el("div.decision-test", {}, "Then", name, tool("x", `Remove the outcome ${key}`, remove)),
    );
  }

  #addOutcome() {
    const known = this.#outcomes;
    let number = known.length || 1;
    while (known.includes(`result_${++number}`));
    const widen = (then) =>
      setIn(known.length ? then : new Map([["result", then]]), [`result_${number}`], "");
    this.#reshape(this.#withOutcomes(widen), `Name of outcome ${(known.length || 1) + 1}`);
  }

  #show() {
    const inputs = [...new Set([...this.inputs, ...this.rows.flatMap((row) => [...whenOf(row).keys()])])];
    const outcomes = this.#outcomes;
    const input = (name) =>
      el(
        "th",
        { scope: "col" },
        "When ",
        el("code", {}, name),
        !this.inputs.includes(name) && el("span.field-error", {}, " is not an input"),
      );
    const thens = outcomes.length
      ? outcomes.map((key, at) => this.#outcomeHeading(key, at))
      : el("th.outcome", { scope: "col" }, "Then");
    const head = el("tr", {}, el("th", { scope: "col" }, "#"), inputs.map(input), thens, el("td"));
    const blank = new Map([
      ["when", new Map()],
      ["then", outcomes.length ? new Map(outcomes.map((key) => [key, ""])) : ""],
    ]);
    const addRow = () =>
      this.#reshape([...this.rows, blank], `Test of ${inputs[0]} in row ${this.rows.length + 1}`);
    replace(
      this.element,
      el(
        "p.muted",
        {},
        inputs.length
          ? 'A row matches when all its tests pass. 5 is a number and "5" is text; any cell can hold an {{ expression }}.'
          : "Add an input to the step first: each input is a column here.",
      ),
      el(
        "div.table-frame",
        {},
        el(
          "table.table",
          {},
          el("thead", {}, head),
          el(
            "tbody",
            {},
            this.rows.map((row, index) => this.#row(row, index, inputs, outcomes)),
          ),
        ),
      ),
      el(
        "div.row",
        {},
        this.rows.length > 0 && button("Add outcome column", "columns-3", "small", () => this.#addOutcome()),
        button("Add row", "plus", "small", addRow, { "aria-label": "Add row" }),
      ),
    );
  }
}

export function decisions(schema, value, set, context) {
  let rows = listOr(value);
  const lines = el("div", {}, summary(rows));
  const open = () => {
    const inputs = [...objectOr(context.siblings().get("inputs")).keys()];
    const table = new Table(rows, inputs, schema["x-operators"], context.editors, (made) => set((rows = made)));
    openWide("Decision table", table.element, () => replace(lines, summary(rows)));
  };
  return el("div.collection", {}, lines, el("div", {}, button("Edit table", "table", "small", open)));
}
