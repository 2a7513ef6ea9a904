// Saves the draft as it changes, and keeps it in the browser until the server has it. The server
// merges each edit with what others have saved. Fires `saved`.

import { call, post } from "../api.js";
import { debounce } from "../dom.js";
import { plain, same } from "../json.js";

const RETRY_MS = 3000;

export class Saver extends EventTarget {
  /** What the server has of this tab's work. The unsaved edit is from there to the draft. */
  #base;
  /** The steps of `#base` that have another id on the server. */
  #renamed = new Map();
  /** The edit that has had no answer. It is sent again as it is, and the server saves it once. */
  #sent;
  #count = 0;
  /** The side that is ticked for each clash, and those that have been confirmed. */
  #picked = new Map();
  #choices = new Map();
  #closedTabs;
  #underWay;
  #retry;

  /** `revision` is the server's while `#base` is exactly its draft, and undefined otherwise. */
  constructor(draft, status, storage, { id, member, revision }) {
    super();
    Object.assign(this, { draft, status, storage, revision });
    /** Tells the server for whom, and for which flow, the page was loaded. */
    this.sender = { member, flow_id: id, tab: storage.tab };
    this.#base = draft.flow;
    this.#closedTabs = storage.closedTabs();
    const [keepSoon, saveSoon] = [debounce(this.#keep, 150), debounce(this.flush, 600)];
    draft.on("edit", () => (status.showPending(), keepSoon(), saveSoon()));
    addEventListener("online", this.flush);
    addEventListener("pagehide", this.#keep);
    addEventListener("beforeunload", (event) => this.dirty && event.preventDefault());
    document.addEventListener("visibilitychange", () => (this.#keep(), this.flush()));
    document.addEventListener("click", async (event) => {
      const link = event.target.closest("a[href]:not([target])");
      if (!link || !this.dirty || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      await this.flush();
      location.assign(link.href);
    });
    this.flush();
  }

  get dirty() {
    return this.#hasEdit || Boolean(this.draft.unread);
  }

  get #hasEdit() {
    return Boolean(this.#sent) || !same(this.draft.flow, this.#base);
  }

  /** Gives whether the server now has all of this tab's work. */
  flush = () => (this.#underWay ??= this.#save().finally(() => (this.#underWay = undefined)));

  /** Takes up what `author` has saved since, unless there is unsaved work: saving that does. */
  async catchUp(revision, author) {
    const base = this.#base;
    if (this.dirty || revision <= this.revision) return;
    const latest = await call("GET", this.draft.api);
    if (this.dirty || base !== this.#base) return;
    this.#takeUp(latest.value, latest.revision, `${author} changed the draft.`);
    this.dispatchEvent(new Event("saved"));
  }

  #takeUp(flow, revision, message) {
    const [before, renamed] = [this.draft.flow, this.#renamed];
    const differs = !same(flow, before);
    [this.#base, this.revision, this.#renamed] = [differs ? flow : before, revision, new Map()];
    if (!differs) return;
    this.draft.takeUp(flow, renamed);
    this.status.tellOfChange(message, before, flow);
  }

  /** Gives whether the work is safe from a closed tab. */
  #keep = () => {
    const { draft, storage } = this;
    if (!this.dirty) return storage.forget(), true;
    const saving = { base: this.#base, renamed: this.#renamed, sent: this.#sent, picked: this.#picked };
    return storage.keep({ ...saving, flow: draft.flow, yaml: draft.unread });
  };

  #resume(work) {
    if (!work) return;
    const { draft } = this;
    const [base, flow, yaml] = ["base", "flow", "yaml"].map((key) => work.get(key));
    [this.#renamed, this.#sent, this.#picked] = ["renamed", "sent", "picked"].map((key) => work.get(key));
    [this.#base, this.revision] = [base, undefined];
    draft.takeUp(base);
    draft.change(flow);
    if (yaml) draft.type(yaml.get("text"), yaml.get("over"));
    else this.status.tellOfChange("Your unsaved changes from earlier are back.", base, flow);
  }

  async #save() {
    const { draft, status } = this;
    clearTimeout(this.#retry);
    try {
      const closedTabs = await this.#closedTabs;
      for (;;) {
        await draft.readYaml();
        if (this.#hasEdit) await this.#send();
        else if (draft.unread || !closedTabs.length) break;
        else this.#resume(this.storage.takeOver(closedTabs.pop()));
      }
      this.#picked.clear();
      this.#keep();
      status.show(this.dirty ? "failed" : "saved");
      return !this.dirty;
    } catch (refusal) {
      if (refusal.status === undefined) throw refusal;
      this.#showRefusal(refusal);
      return false;
    }
  }

  showFlowIsGone(refusal) {
    this.storage.discard();
    this.status.showFailure(refusal, "To keep this draft, copy it from the YAML view before you leave.", this.flush);
  }

  #showRefusal(refusal) {
    if (refusal.status === 404) return this.showFlowIsGone(refusal);
    const confirm = async () => {
      await this.#underWay;
      this.#choices = new Map(this.#picked);
      this.flush();
    };
    const where = this.#keep() ? "in this browser" : "only while this tab is open";
    if (refusal.code === "clash") return this.status.showClashes(refusal, this.#picked, this.#keep, confirm);
    if (refusal.passing) this.#retry = setTimeout(this.flush, RETRY_MS);
    this.status.showFailure(refusal, `Your changes are kept ${where}.`, this.flush);
  }

  async #send() {
    const { draft, sender } = this;
    const edit = { tab: sender.tab, number: ++this.#count, document: draft.flow, choices: this.#choices };
    const sent = (this.#sent ??= new Map(Object.entries(edit)));
    this.#keep();
    const body = { ...sender, ...Object.fromEntries(sent), base: this.#base, renamed: this.#renamed };
    const saved = await post(`${draft.api}/edits`, body).catch((refusal) => {
      if (!refusal.passing) this.#sent = undefined;
      throw refusal;
    });
    const [merged, withMine, author] = ["document", "with_mine", "edited_by"].map((key) => saved.get(key));
    const revision = plain(saved.get("revision"));
    [this.#base, this.#renamed] = [sent.get("document"), saved.get("renamed")];
    [this.#sent, this.#choices, this.revision] = [undefined, new Map(), merged ? undefined : revision];
    if (merged && !this.dirty) this.#takeUp(merged, revision, `Merged with the changes of ${author}.`);
    if (withMine) {
      const chosen = merged ?? this.#base;
      draft.remember(withMine, chosen);
      this.status.tellOfChange(`Where you chose theirs, ${author}'s changes replaced yours.`, withMine, chosen);
    }
    this.dispatchEvent(new Event("saved"));
  }
}
