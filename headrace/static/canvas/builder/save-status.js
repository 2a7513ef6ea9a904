// What the builder says about saving: the word in the header, a failure, clashes, and notices.

import { button, el, icon, replace, tool } from "../dom.js";
import { stringify } from "../json.js";
import { withErrorToast } from "./commands.js";

const STATES = {
  saved: ["check", "Saved"],
  saving: ["loader-circle", "Saving…"],
  failed: ["circle-alert", "Not saved"],
};

export class SaveStatus {
  /** What the banner was built from. It is left alone, with its focus, while that is the same. */
  #subject = "";

  constructor(draft) {
    const ids = ["save-state", "save-banner", "draft-notice"];
    [this.word, this.banner, this.notice] = ids.map((id) => document.getElementById(id));
    this.draft = draft;
    draft.on("edit", () => (this.notice.hidden = true));
  }

  show(state, subject = "", ...content) {
    const [name, word] = STATES[state];
    if (this.word.dataset.state !== state) replace(this.word, icon(name, state === "saving" ? "spin" : ""), word);
    this.word.dataset.state = state;
    if (subject !== this.#subject) replace(this.banner, content);
    [this.#subject, this.banner.hidden] = [subject, !subject];
  }

  /** A failure stands until a save succeeds. */
  showPending() {
    if (this.banner.hidden) this.show("saving");
  }

  showFailure(refusal, advice, retry) {
    const message = `${refusal.message} ${advice}`;
    const signIn = refusal.code === "signed_out" && el("a.button.small", { href: "/sign-in", target: "_blank" }, "Sign in");
    this.show("failed", message, el("p", {}, message), el("div.row", {}, signIn, button("Try again", null, "small", retry)));
  }

  /** `picked` has the side that is ticked for each clash's id. It is changed in place. */
  showClashes(refusal, picked, onchange, save) {
    const clashes = refusal.problem.get("clashes");
    const fieldset = (clash) => {
      const id = clash.get("id");
      if (!picked.has(id)) picked.set(id, "mine");
      const option = (side, label) => {
        const [value] = clash.get(side);
        const text = value === undefined ? "removed" : typeof value === "string" ? value : stringify(value);
        const input = { type: "radio", name: `clash-${id}`, checked: picked.get(id) === side };
        return el(
          "label.check",
          {},
          el("input", { ...input, onchange: () => (picked.set(id, side), onchange()) }),
          label,
          el(value === undefined ? "em" : "code", {}, text),
        );
      };
      const legend = el("legend", {}, `You both changed ${clash.get("label")}`);
      return el("fieldset", {}, legend, option("mine", "Yours"), option("theirs", "Theirs"));
    };
    this.show(
      "failed",
      stringify(clashes),
      el("p", {}, el("strong", {}, refusal.message), " Choose what to keep. All other changes are merged."),
      clashes.map(fieldset),
      el("div.row", {}, button("Save with these choices", null, "primary.small", save)),
    );
  }

  /** Says that the draft went from `before` to `after`, and offers to take that back. */
  tellOfChange(message, before, after) {
    const hide = () => (this.notice.hidden = true);
    const undo = withErrorToast(async () => (await this.draft.apply(after, before), hide()));
    replace(this.notice, el("span", {}, message), button("Undo this", null, "small", undo), tool("x", "Dismiss", hide));
    this.notice.hidden = false;
  }
}
