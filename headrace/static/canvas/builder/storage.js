// Keeps a tab's unsaved work in the browser, for one member and one flow.

import { discard, discarded, keysFrom, prefixOf } from "../../js/kept-work.js";
import { newIdempotencyKey } from "../../js/requests.js";
import { parse, stringify } from "../json.js";

const ANSWER_MS = 300;

export class UnsavedWork {
  tab = newIdempotencyKey();
  #prefix;
  #channel;

  constructor(member, flowId) {
    this.#prefix = `${prefixOf(member)}${flowId}.`;
    this.#channel = new BroadcastChannel(this.#prefix);
    this.#channel.onmessage = ({ data }) => data.asking && this.#channel.postMessage({ open: this.tab });
  }

  /** Gives whether the browser took it: its storage may be full, or the work was discarded. */
  keep(work) {
    if (discarded.has(this.#prefix + this.tab)) return false;
    const about = { name: document.querySelector("h1").textContent, builder: location.pathname };
    try {
      localStorage.setItem(this.#prefix + this.tab, stringify({ ...work, about }));
      return true;
    } catch {
      return false;
    }
  }

  /** The server has the work, or another tab. */
  forget(tab = this.tab) {
    localStorage.removeItem(this.#prefix + tab);
    discarded.delete(this.#prefix + tab);
  }

  /** The work cannot be saved any more. */
  discard() {
    discard(this.#prefix + this.tab);
  }

  /** The tabs that left work here and are no longer open. */
  async closedTabs() {
    const tabs = new Set(keysFrom(this.#prefix).map((key) => key.slice(this.#prefix.length)));
    if (!tabs.size) return [];
    this.#channel.addEventListener("message", ({ data }) => tabs.delete(data.open));
    this.#channel.postMessage({ asking: true });
    await new Promise((resolve) => setTimeout(resolve, ANSWER_MS));
    return [...tabs];
  }

  /** Moves a closed tab's work to this one, unless another has been quicker. */
  takeOver(tab) {
    const text = localStorage.getItem(this.#prefix + tab);
    if (text === null) return undefined;
    this.forget(tab);
    localStorage.setItem(this.#prefix + this.tab, text);
    return parse(text);
  }
}
