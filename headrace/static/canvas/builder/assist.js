// Help with a field's expressions: the data picker, completion, and the value it would give.

import { button, debounce, el, replace, tool } from "../dom.js";
import { isTemplate } from "../form/text.js";
import { TRIGGER } from "../graph/model.js";
import { getIn, isObject } from "../json.js";
import { withErrorToast } from "./commands.js";
import { choose, float, listFor } from "./popup.js";
import { brief, isEllipsis, KEY, membersOf, segmentOf } from "./values.js";

const SHOWN = 300;
const PATH = new RegExp(String.raw`\$((?:\.${KEY}|\[\d+\])*)\.([\p{L}\p{N}_-]*)$`, "u");
const WORD = /(?<![\w.$@"'-])[a-z_]\w+$/;
const WANTED = new Map([
  ["trigger", "no sample payload yet"],
  ["run", "known once it runs"],
  ["request", "known once a call has come in"],
]);
const SOURCES = { trigger: "Trigger", request: "Request", vars: "Variables", run: "This run" };

export class Assist {
  /** Each open field's way to bring its preview up to date. */
  #refreshers = new Map();

  constructor(draft, samples, askForPayload) {
    Object.assign(this, { draft, samples, askForPayload });
    samples.addEventListener("change", () =>
      this.#refreshers.forEach((refresh, box) =>
        box.isConnected ? refresh() : this.#refreshers.delete(box),
      ),
    );
  }

  /** Gives what a form calls for each text box of this step. */
  for(step) {
    this.#refreshers.clear();
    return (box, input, context) => {
      const readable = ({ id, later }) =>
        step === TRIGGER ? id === TRIGGER || id === "request" : context.later || !later;
      const sources = async () => (await this.samples.of(step)).sources.filter(readable);
      const field = { step, input, context, sources };
      const open = withErrorToast(() => this.#pick(field));
      box.classList.add("assisted");
      box.firstChild.append(
        tool("braces", `Insert data into ${context.label}`, open, { "data-picker": true }),
      );
      this.#complete(field);
      this.#preview(field, box);
    };
  }

  #preview({ step, input, context }, box) {
    const line = box.appendChild(el("p.preview", { hidden: true }));
    const refresh = debounce(async () => {
      const text = input.value;
      const evaluated = box.isConnected && text && (context.mode === "formula" || isTemplate(text));
      const { value, error, needs } = evaluated
        ? await this.samples.preview(step, text, context.mode).catch(() => ({}))
        : {};
      if (text !== input.value) return;
      const wanted = needs && (WANTED.get(needs) ?? `known once ${needs} has been tested`);
      replace(
        line,
        value !== undefined && ["= ", brief(value)],
        error && el("span.preview-error", {}, error),
        wanted && ["= ", el("i", {}, wanted)],
      );
      line.hidden = !line.childNodes.length;
    }, 200);
    input.addEventListener("input", refresh);
    this.#refreshers.set(box, refresh);
    refresh();
  }

  async #pick(field) {
    const { input } = field;
    const sources = await field.sources();
    const rows = sources
      .toSorted((a, b) => b.known - a.known)
      .flatMap(({ id, known, value }) => {
        const group =
          (SOURCES[id] ?? `${this.draft.lookOf(id).title} · ${id}`) +
          (known || id === "run" ? "" : " · no data yet");
        const below = (name, path, item, depth) => [
          { group, name, path, depth, shown: known && (depth || !membersOf(item).length) && brief(item) },
          ...membersOf(item)
            .filter((member) => !isEllipsis(member) && !(typeof member[0] === "number" && member[0] > 0))
            .flatMap(([key, member]) =>
              below(
                typeof key === "number" ? `[${key}]` : key,
                path + (typeof key === "number" ? `[${key}]` : segmentOf(key)),
                member,
                depth + 1,
              ),
            ),
        ];
        const idle =
          (id === "vars" && !membersOf(value).length) ||
          (id === "request" && !known && this.draft.kindOf("trigger")?.type !== "webhook");
        return idle ? [] : below(`$.${id}`, `$.${id}`, value, 0);
      });
    const functions = this.draft.catalogue.functions;
    const blank = !sources.find(({ id }) => id === "trigger").known;
    const footer =
      blank &&
      el(
        "div.popup-footer",
        {},
        "Real values show here after a test.",
        button("Add sample data", null, "small", () => (popup.hidePopover(), this.askForPayload())),
      );
    const { top } = input.getBoundingClientRect();
    const popup = choose(
      {
        label: "Search data and functions",
        x: input.closest(".panel").getBoundingClientRect().left - 348,
        y: top - 48,
        footer,
      },
      (query) => [
        ...rows
          .filter(({ path }) => path.toLowerCase().includes(query))
          .slice(0, SHOWN)
          .map(({ group, name, path, depth, shown }) => ({
            group,
            depth: query ? 0 : depth,
            content: [el("code", {}, query ? path : name), shown],
            pick: () => write(field, path),
          })),
        ...functions
          .filter(({ name, help }) => query && `${name} ${help}`.toLowerCase().includes(query))
          .map((each) => ({
            group: "Functions",
            content: described(each),
            pick: () => write(field, `${each.name}()`, 0, 1),
          })),
      ],
    );
  }

  #complete(field) {
    const { input } = field;
    const list = listFor(input, "Completions");
    const popup = el("div.popup.completions", { popover: "manual" }, list.element);
    const close = () => (list.show([]), popup.remove(), input.removeAttribute("aria-controls"));
    input.setAttribute("aria-autocomplete", "list");
    input.addEventListener("blur", close);
    input.addEventListener("input", async ({ inputType }) => {
      const before = input.value.slice(0, input.selectionStart);
      const options =
        inputType && isInside(field) ? await this.#completions(field, before).catch(() => []) : [];
      if (before !== input.value.slice(0, input.selectionStart)) return;
      close();
      if (!options.length || document.activeElement !== input) return;
      list.show(options.slice(0, 50));
      input.setAttribute("aria-controls", list.element.id);
      const { left, bottom } = input.getBoundingClientRect();
      float(popup, left, bottom + 4);
    });
    input.addEventListener("keydown", (event) => {
      if (!popup.isConnected) return;
      if (event.key === "Escape") (event.stopPropagation(), close());
      else list.steer(event);
    });
  }

  async #completions(field, before) {
    const [, path, begun = WORD.exec(before)?.[0]] = PATH.exec(before) ?? [];
    const opening = /(\{\{\s*|(?<!\w)\$)$/.exec(before)?.[0];
    if (path === undefined && !opening) {
      const named = this.draft.catalogue.functions.filter(({ name }) => begun && name.startsWith(begun));
      return named.map((each) => ({
        content: described(each),
        pick: () => write(field, `${each.name}()`, begun.length, 1),
      }));
    }
    const sources = await field.sources();
    const keys = [...(path ?? "").matchAll(/\.([^.[]+)|\[(\d+)\]/g)].map(
      ([, key, index]) => key ?? Number(index),
    );
    const known = (key) => sources.find(({ id }) => id === (keys[0] ?? key))?.known;
    const holder = getIn(new Map(sources.map(({ id, value }) => [id, value])), keys);
    const typed = opening ? "" : begun;
    const members = isObject(holder)
      ? membersOf(holder).filter(
          (member) => !isEllipsis(member) && member[0].startsWith(typed) && member[0] !== typed,
        )
      : [];
    return members.map(([key, value]) => {
      const lead = opening?.startsWith("{{") ? (opening === "{{" ? " $" : "$") : "";
      const deeper = isObject(value) && value.size > 0;
      const pick = () =>
        write(
          field,
          `${lead}${segmentOf(key)}${deeper ? "." : ""}`,
          opening ? 0 : typed.length + 1,
          0,
          deeper,
        );
      return { content: [el("code", {}, key), known(key) && brief(value)], pick };
    });
  }
}

const described = ({ signature, help }) => [
  el("code", {}, signature),
  el("span.value", {}, help.replaceAll("`", "")),
];

/** Whether the caret is in an expression. */
function isInside({ input, context }) {
  const before = input.value.slice(0, input.selectionStart);
  return (
    (context.mode === "formula" && !isTemplate(input.value)) ||
    before.lastIndexOf("{{") > before.lastIndexOf("}}")
  );
}

/**
 * Writes part of an expression over the last `typed` characters, with the braces that it lacks,
 * and leaves the caret `back` characters before its end. With `goesOn`, completion opens again.
 */
function write(field, code, typed = 0, back = 0, goesOn = false) {
  const { input } = field;
  const [start, rest] = [input.selectionStart - typed, input.value.slice(input.selectionEnd)];
  const inside = isInside(field);
  const closed = inside && (!isTemplate(input.value) || /^((?!\{\{).)*\}\}/s.test(rest));
  const [opening, closing] = [inside ? "" : "{{ ", closed ? "" : " }}"];
  input.focus();
  input.setRangeText(opening + code + closing, start, input.selectionEnd, "end");
  if (inside || back) input.selectionStart = input.selectionEnd = start + opening.length + code.length - back;
  input.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: goesOn ? "insertText" : "" }));
}
