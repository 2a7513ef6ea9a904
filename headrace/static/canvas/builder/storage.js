// Keeps a tab's unsaved work in the browser, for one member and one flow.

import { newIdempotencyKey } from "../../js/requests.js";
import { parse, stringify } from "../json.js";

const ANSWER_MS = 300;

export class UnsavedWork {
  tab = newIdempotencyKey();
  #prefix;
  #channel;

  constructor(member, flowId) {
    this.#prefix = `headrace.unsaved.${member}.${flowId}.`;
    this.#channel = new BroadcastChannel(this.#prefix);
    this.#channel.onmessage = ({ data }) => data.asking && this.#channel.postMessage({ open: this.tab });
  }

  /** Gives whether the browser took it: its storage may be full. */
  keep(work) {
    try {
      localStorage.setItem(this.#prefix + this.tab, stringify(work));
      return true;
    } catch {
      return false;
    }
  }

  forget(tab = this.tab) {
    localStorage.removeItem(this.#prefix + tab);
  }

  /** The tabs that left work here and are no longer open. */
  async closedTabs() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
    const tabs = new Set(keys.map((key) => key.slice(this.#prefix.length)));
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
