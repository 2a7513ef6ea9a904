// The conversation with the Builder. It lasts as long as the page.

import { toast } from "../../js/toast.js";
import { events, ApiError } from "../api.js";
import { el, icon } from "../dom.js";
import { plain } from "../json.js";
import { Confirmation, failure } from "./confirmation.js";
import { Review } from "./review.js";

const REMEMBERED = 20;
const LONGEST = 20_000;

export class Assistant {
  #history = [];
  /** @type {AbortController | undefined} */
  #asking;
  /** @type {Confirmation | undefined} */
  #confirmation;

  /** `tools` has the builder's `showView`, `test` and `publish`, and what a Confirmation needs. */
  constructor(draft, graph, tools) {
    const element = document.getElementById("assistant");
    const [log, form] = [".assistant-log", "form"].map((each) => element.querySelector(each));
    Object.assign(this, { draft, tools, element, log, fields: form?.elements });
    this.opener = document.querySelector("[aria-controls=assistant]");
    this.review = new Review(draft, graph, tools, this.#refocus);
    this.review.addEventListener("discard", () => this.#confirmation?.dismiss());
    element.addEventListener("keydown", (event) => event.key === "Escape" && this.toggle());
    if (!form) return;
    const { message, connection, model, stop } = this.fields;
    const showModel = () => {
      const usual = connection.selectedOptions[0].dataset.model;
      Object.assign(model, { value: "", placeholder: `Model${usual && `: ${usual}`}`, required: !usual });
    };
    showModel();
    connection.addEventListener("change", showModel);
    stop.addEventListener("click", () => this.#asking.abort());
    form.addEventListener("submit", (event) => (event.preventDefault(), this.#send(message.value.trim())));
    message.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      event.stopPropagation();
      form.requestSubmit();
    });
  }

  #refocus = () => this.fields.message.focus();

  toggle = () => {
    if (this.insists()) return;
    this.#show(!this.element.checkVisibility());
    (this.element.hidden ? this.opener : (this.fields?.message ?? this.element)).focus();
  };

  /** In a narrow window, a step's panel covers this one. */
  #show(open) {
    if (open && !this.element.checkVisibility()) this.draft.select([]);
    this.element.hidden = !open;
    this.opener.setAttribute("aria-expanded", open);
  }

  /** Whether a proposal is waiting: the canvas then shows what is not the draft. */
  insists() {
    if (this.review.open) toast("Accept or discard the Builder's change first.", "danger");
    return this.review.open;
  }

  #add(...elements) {
    this.log.append(...elements.filter(Boolean));
    this.log.scrollTop = this.log.scrollHeight;
  }

  #busy(asking) {
    const { send, stop, message } = this.fields;
    if (document.activeElement === (asking ? send : stop)) message.focus();
    [this.#asking, send.hidden, stop.hidden] = [asking, Boolean(asking), !asking];
    this.review.frozen = Boolean(asking);
  }

  /** A message that is not `typed` gives the Builder an action's result, and is not shown. */
  async #send(message, typed = true) {
    if (!message || this.#asking || this.#confirmation?.underWay) return;
    this.#confirmation?.dismiss();
    const asking = new AbortController();
    this.#busy(asking);
    const working = el("li", {}, icon("loader-circle", "spin"), "Working…");
    this.#add(typed && el("p.asked", {}, message), el("ul.activity", {}, working));
    if (typed) this.fields.message.value = "";
    try {
      await this.#ask(message, working, asking.signal);
    } catch (refusal) {
      if (!(refusal instanceof ApiError)) throw refusal;
      const notice = asking.signal.aborted ? el("p.muted", {}, "Stopped.") : failure(refusal.message);
      this.#add(notice);
      if (typed) this.fields.message.value ||= message;
      else this.#history.push({ message, answer: "Noted." });
    } finally {
      working.remove();
      this.#busy();
    }
  }

  async #ask(message, working, signal) {
    const { draft, fields, review } = this;
    if (!review.open && !(await this.tools.showView("canvas")))
      throw new ApiError("Mend the YAML first: it cannot be read.", 0);
    const base = draft.flow;
    const wish = {
      message,
      document: review.outcome,
      history: this.#history.slice(-REMEMBERED),
      connection: fields.connection.value,
      model: fields.model.value.trim() || undefined,
    };
    let proposal;
    for await (const [name, value] of events(`${draft.api}/proposals`, wish, signal)) {
      if (name === "proposal") proposal = value;
      else working.before(el("li", {}, icon("check"), value.get("text")));
      this.#add();
    }
    if (!proposal) throw new ApiError("The answer broke off. Try again.", 0);
    const [answer, flow, error] = ["answer", "document", "error"].map((key) => proposal.get(key));
    const confirmation = proposal.get("action") && this.#confirmationOf(proposal.get("action"));
    if (error && !flow) throw new ApiError(error.get("message"), 0);
    const reply = confirmation ? `${answer}\nPlease confirm: ${confirmation.title}.` : answer;
    if (reply) this.#history.push({ message, answer: reply.slice(0, LONGEST) });
    this.#add(
      answer && el("p.answered", {}, answer),
      error && failure(`${error.get("message")} The change below may be unfinished.`),
    );
    if (flow || confirmation) this.#show(true);
    if (flow) this.#add(await review.offer(base, flow, plain(proposal.get("problems"))));
    this.#confirmation = confirmation;
    this.#add(confirmation?.card);
  }

  #confirmationOf(action) {
    const tools = { ...this.tools, refocus: this.#refocus, reviewFirst: () => this.insists() };
    return new Confirmation(action, this.draft, tools, (result) => this.#send(result, false));
  }
}
