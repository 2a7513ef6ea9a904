// A change that the Builder proposes, drawn in place of the draft until it is accepted or discarded.

import { fragment } from "../api.js";
import { button, el, icon, replace } from "../dom.js";
import { withErrorToast } from "./commands.js";
import { row } from "./problems.js";

/** Fires `discard`. */
export class Review extends EventTarget {
  /** The proposed `flow`, the draft that it was made from, and the card that tells of it. */
  #pending;

  constructor(draft, graph, tools, refocus) {
    super();
    Object.assign(this, { draft, graph, tools, refocus });
    this.stage = el("div.proposed");
    draft.on("change", () => this.open && withErrorToast(() => this.#draw(this.#pending))());
    addEventListener("beforeunload", (event) => this.open && event.preventDefault());
  }

  get open() {
    return Boolean(this.#pending);
  }

  /** What the draft would be if the proposal were accepted. */
  get outcome() {
    return this.open ? this.#pending.outcome : this.draft.flow;
  }

  /** While the Builder works on from a proposal, that is neither accepted nor discarded. */
  set frozen(frozen) {
    for (const each of this.#pending?.card.querySelectorAll("button") ?? []) each.disabled = frozen;
  }

  /** Keeps what the person has edited since they asked. */
  #merged({ base, flow }) {
    return this.draft.merged(base, flow);
  }

  /** Gives the proposal's card. */
  async offer(base, flow, problems) {
    const list = el("div");
    const card = el(
      "div.proposal",
      { role: "group", "aria-label": "Proposed change" },
      el("p.strong", {}, "Proposed change"),
      list,
      problems.map((problem) => row(problem)),
      el(
        "div.row",
        {},
        button("Accept", "check", "primary.small", withErrorToast(() => this.#accept())),
        button("Discard", null, "small", () => this.#discard()),
      ),
    );
    const pending = { base, flow, card, list };
    if (!this.open) await this.tools.showView("canvas");
    await this.#draw(pending);
    if (this.open) replace(this.#pending.card, el("p.muted", {}, "Carried into the next change."));
    this.#pending?.card.removeAttribute("aria-label");
    this.#pending = pending;
    this.graph.hidden = true;
    this.graph.before(this.stage);
    return card;
  }

  async #draw(pending) {
    pending.outcome = await this.#merged(pending);
    const sides = { old: this.draft.flow, new: pending.outcome };
    const drawn = await fragment(`${location.pathname}/proposal`, sides);
    replace(pending.list, drawn.querySelector(".changes"));
    const heading = el("p", {}, icon("sparkles"), "A proposal. The draft is unchanged until you accept it.");
    replace(this.stage, heading, drawn.querySelector("flow-graph"));
  }

  async #accept() {
    const [{ draft, tools }, pending] = [this, this.#pending];
    const outcome = await this.#merged(pending);
    if (pending !== this.#pending) return;
    const undo = button("Undo", "undo-2", "ghost.small", () => {
      draft.undo();
      replace(card, el("p.muted", {}, "Undone."));
      this.refocus();
    });
    const next = [button("Test…", "play", "small", tools.test), button("Publish…", null, "small", tools.publish)];
    const card = this.#close("Accepted into the draft.", el("div.row", {}, next, undo));
    draft.change(outcome);
    draft.addEventListener("change", () => undo.remove(), { once: true });
    this.graph.fit();
  }

  #discard() {
    this.#close("Discarded.");
    this.dispatchEvent(new Event("discard"));
  }

  #close(words, ...more) {
    const { card } = this.#pending;
    this.#pending = undefined;
    this.stage.remove();
    this.graph.hidden = !document.querySelector(".yaml-view").hidden;
    card.removeAttribute("aria-label");
    replace(card, el("p.muted", {}, words), more);
    this.refocus();
    return card;
  }
}
