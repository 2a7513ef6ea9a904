// Saves the draft as it changes, and only over the revision that it started from. Fires `saved`.

import { call, DOCUMENTS, get, post } from "../api.js";
import { button, debounce, el, icon, replace } from "../dom.js";
import { getIn, objectOr, same, stringify } from "../json.js";
import { freeId } from "./edits.js";
import { merge } from "./merge.js";

const RETRY_MS = 3000;
const STATES = {
  saved: ["check", "Saved"],
  saving: ["loader-circle", "Saving…"],
  failed: ["circle-alert", "Not saved"],
};

export class Saver extends EventTarget {
  #underWay;
  /** Drafts that were sent with no answer: the server may hold one of them. */
  #unanswered = [];

  constructor(draft, revision) {
    super();
    Object.assign(this, { draft, path: draft.api, revision, saved: draft.flow });
    [this.status, this.banner] = ["save-state", "save-banner"].map((id) => document.getElementById(id));
    const soon = debounce(() => this.flush(), 600);
    draft.on("change", () => (this.banner.hidden && this.#show(this.dirty ? "saving" : "saved"), soon()));
    addEventListener("beforeunload", (event) => this.dirty && event.preventDefault());
    document.addEventListener("visibilitychange", () => (document.hidden ? this.flush() : this.#catchUp()));
    document.addEventListener("click", async (event) => {
      const link = event.target.closest("a[href]:not([target])");
      if (!link || !this.dirty || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      await this.flush();
      location.assign(link.href);
    });
    this.#show("saved");
  }

  get dirty() {
    return !same(this.draft.flow, this.saved) || this.#unanswered.length > 0;
  }

  /** Gives whether the server now holds the draft as it stands. */
  flush() {
    return (this.#underWay ??= this.#save().finally(() => (this.#underWay = undefined)));
  }

  async #save() {
    try {
      while (this.dirty) if (!(await this.#send(this.draft.flow))) return false;
      this.#show("saved");
      return true;
    } catch (refusal) {
      const passing = !refusal.status || refusal.status >= 500;
      if (passing) setTimeout(() => this.flush(), RETRY_MS);
      const advice = passing
        ? "Your changes are kept here, and saved as soon as it answers."
        : "Your changes are kept here.";
      const signIn =
        refusal.code === "signed_out" &&
        el("a.button.small", { href: "/sign-in", target: "_blank" }, "Sign in");
      this.#show(
        "failed",
        el("p", {}, `${refusal.message} ${advice}`),
        el(
          "div.row",
          {},
          signIn,
          button("Try again", null, "small", () => this.flush()),
        ),
      );
      return false;
    }
  }

  async #send(flow) {
    try {
      const { revision } = await call("PUT", this.path, flow, this.revision);
      this.#settle(flow, revision);
      return true;
    } catch (refusal) {
      if (!refusal.status || refusal.status >= 500)
        this.#unanswered = [...new Set([...this.#unanswered, flow])];
      if (refusal.code !== "stale_draft") throw refusal;
    }
    const { value: theirs, revision } = await call("GET", this.path);
    const ours = [flow, ...this.#unanswered].some((each) => same(each, theirs));
    if (ours) this.#settle(theirs, revision);
    else await this.#offerMerge(theirs, revision);
    return ours;
  }

  #settle(saved, revision) {
    Object.assign(this, { saved, revision });
    this.#unanswered = [];
    this.dispatchEvent(new Event("saved"));
  }

  /** Takes up what others saved while this tab was out of sight, if nothing here is unsaved. */
  async #catchUp() {
    const seen = this.revision;
    const { value, revision } = await call("GET", this.path).catch(() => ({ revision: seen }));
    if (revision === seen || this.revision !== seen || this.dirty) return;
    this.#settle(value, revision);
    this.draft.restart(value);
  }

  /** My draft, in which no step that I added has the id of one that they added. */
  async #mineBeside(theirs) {
    let mine = this.draft.flow;
    const [was, my, their] = [this.saved, mine, theirs].map((flow) => objectOr(getIn(flow, ["steps"])));
    const taken = new Set([...my.keys(), ...their.keys()]);
    for (const old of my.keys()) {
      if (was.has(old) || !their.has(old) || same(my.get(old), their.get(old))) continue;
      const id = freeId(old, taken);
      taken.add(id);
      mine = await post(`${DOCUMENTS}/rename`, { document: mine, old, new: id });
    }
    return mine;
  }

  async #offerMerge(theirs, revision) {
    const [who, yielded, clashes] = [(await get(`${this.path}/status`)).get("edited_by"), new Set(), []];
    merge(this.saved, await this.#mineBeside(theirs), theirs, (clash) => (clashes.push(clash), clash.mine));
    const resolve = (keepMine) => async () => {
      const settle = (clash) => (yielded.has(String(clash.path)) ? clash.theirs : clash.mine);
      const merged = merge(this.saved, await this.#mineBeside(theirs), theirs, settle);
      this.#settle(theirs, revision);
      this.#show("saved");
      this.draft.restart(...(keepMine ? [merged, [theirs]] : [theirs, [merged]]));
    };
    const choices = clashes.map((clash, index) => {
      const option = (side, label) => {
        const onchange = () => yielded[side === "mine" ? "delete" : "add"](String(clash.path));
        const value = clash[side] === undefined ? "removed" : stringify(clash[side]);
        return el(
          "label.check",
          {},
          el("input", { type: "radio", name: `clash-${index}`, checked: side === "mine", onchange }),
          label,
          el("code.truncate", {}, value),
        );
      };
      return el(
        "fieldset",
        {},
        el("legend", {}, `You both changed ${clash.path.join(".").replace(/^steps\./, "")}`),
        option("mine", "Yours"),
        option("theirs", "Theirs"),
      );
    });
    this.#show(
      "failed",
      el(
        "p",
        {},
        el("strong", {}, `${who} saved this flow while you were editing. `),
        clashes.length ? "Choose what to keep." : "Your changes do not clash with theirs.",
      ),
      choices,
      el(
        "div.row",
        {},
        button("Merge both", null, "primary.small", resolve(true)),
        button("Load theirs", null, "small", resolve(false), { title: "Undo brings your changes back" }),
      ),
    );
  }

  #show(state, ...content) {
    const [name, word] = STATES[state];
    if (this.status.dataset.state !== state)
      replace(this.status, icon(name, state === "saving" ? "spin" : ""), word);
    this.status.dataset.state = state;
    this.banner.hidden = !content.length;
    replace(this.banner, content);
  }
}
