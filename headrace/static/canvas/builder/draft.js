// The draft being edited: its history, what is selected, and what the server finds in it.
// Fires `change` (with `origin`), `select` and `findings`.

import { post } from "../api.js";
import { debounce } from "../dom.js";
import { boxesOf, boxOf, pathOf, TRIGGER } from "../graph/model.js";
import { getIn, plain, same, setIn, textOr } from "../json.js";
import { followOutlets } from "./edits.js";

const HISTORY = 200;
const TYPING_MS = 1500;

export class Draft extends EventTarget {
  /** @type {string[]} */
  selection = [];
  /** What the panel shows that is not a step: a note's index, or "variables". */
  aside = undefined;
  past = [];
  future = [];
  #last = {};
  #checked;
  /** The steps whose config a form has changed since the last check. */
  #configured = new Set();

  constructor(flow, api, { findings, catalogue, editable }) {
    super();
    Object.assign(this, { flow, api, findings, catalogue, editable });
    this.#checked = flow;
    // What the draft lacked may have been made in another tab.
    const lacks = () => this.findings.problems.some((problem) => problem.create);
    addEventListener("focus", () => lacks() && this.check(true).catch(() => {}));
  }

  on(types, listener) {
    for (const type of types.split(" ")) this.addEventListener(type, listener);
  }

  /** The declaration of a box's type, if there is one. */
  kindOf(id) {
    const type = boxOf(this.flow, id).get("type");
    return this.catalogue[id === TRIGGER ? "triggers" : "steps"].find((kind) => kind.type === type);
  }

  /** The server's word on a box; until that comes, the catalogue's on its type. */
  lookOf = (id) => {
    const type = textOr(boxOf(this.flow, id).get("type"));
    const known =
      Object.hasOwn(this.findings.looks, id) && textOr(boxOf(this.#checked, id).get("type")) === type;
    const {
      title = type,
      icon = "circle-question-mark",
      group = "",
      outlets = ["done"],
      writes = false,
    } = (known ? this.findings.looks[id] : this.kindOf(id)) ?? {};
    return { title, icon, group, outlets, writes };
  };

  get errors() {
    return this.findings.problems.filter((problem) => problem.severity === "error");
  }

  /** Changes that follow closely from one `origin`, while the focus stays put, undo as one. */
  change(flow, origin) {
    if (!this.editable || same(flow, this.flow)) return;
    const now = { origin, focus: document.activeElement, at: performance.now() };
    const goesOn =
      origin &&
      origin === this.#last.origin &&
      now.focus === this.#last.focus &&
      now.at - this.#last.at < TYPING_MS;
    if (!goesOn) this.past = [...this.past.slice(-HISTORY), this.flow];
    this.future = [];
    this.#become(flow, origin);
    this.#last = now;
  }

  /** Sets one key of a box. */
  edit(id, key, value, origin) {
    if (key === "config") this.#configured.add(id);
    this.change(setIn(this.flow, [...pathOf(id), key], value), origin);
  }

  /** Takes up a draft that holds someone else's work, which no earlier state here does. */
  restart(flow, past = []) {
    Object.assign(this, { past, future: [] });
    this.#become(flow);
  }

  undo = () => this.#travel(this.past, this.future);
  redo = () => this.#travel(this.future, this.past);

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.flow);
    this.#become(from.pop());
  }

  #become(flow, origin) {
    [this.flow, this.#last] = [flow, {}];
    const boxes = boxesOf(flow);
    const gone =
      this.selection.some((id) => !boxes.has(id)) ||
      (typeof this.aside === "number" && !getIn(flow, ["notes", this.aside]));
    if (gone) this.select(this.selection.filter((id) => boxes.has(id)));
    this.dispatchEvent(Object.assign(new Event("change"), { origin }));
    this.#checkSoon();
  }

  select(ids, aside) {
    Object.assign(this, { selection: [...ids], aside });
    this.dispatchEvent(new Event("select"));
  }

  #checkSoon = debounce(() => this.check().catch(() => {}), 150); // The save state tells of a server that is away.

  /** Brings `findings` up to date; with `again`, even if the draft has not changed. */
  async check(again = false) {
    const { flow } = this;
    if (flow === this.#checked && !again) return;
    const findings = plain(await post(`${this.api}/check`, flow));
    if (flow !== this.flow) return;
    const follow = (made, id) => followOutlets(made, id, this.lookOf(id).outlets, findings.looks[id].outlets);
    const followed = [...this.#configured]
      .filter((id) => Object.hasOwn(findings.looks, id))
      .reduce(follow, flow);
    this.#configured.clear();
    [this.findings, this.#checked] = [findings, flow];
    if (followed === flow) return void this.dispatchEvent(new Event("findings"));
    const last = this.#last;
    this.#become(followed, last.origin);
    this.#last = last;
    await this.check();
  }
}
