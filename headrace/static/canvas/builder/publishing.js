// The Publish dialog: what stands in the way, or else what would change.

import { toast } from "../../js/toast.js";
import { call, fragment, post } from "../api.js";
import { button, el, replace } from "../dom.js";
import "../replay.js";
import { withErrorToast } from "./commands.js";
import { problemList } from "./problems.js";

let lastAsked;

/** Brings the badges beside the flow's name up to date. */
export async function showState() {
  const asked = (lastAsked = fragment(`${location.pathname}/state`));
  const badges = await asked;
  if (asked === lastAsked) replace(document.getElementById("flow-state"), badges);
}

export function publisher(draft, saver, catchUp, panel) {
  const { api } = draft;
  // If the server has gone away, the next save says so.
  saver.addEventListener("saved", () => showState().catch(() => {}));
  const dialog = document.getElementById("publish");
  const publish = withErrorToast(async (event, revision) => {
    event.preventDefault();
    const enabling = event.target.elements.enable?.checked;
    dialog.close();
    try {
      const { value } = await call("POST", `${api}/publish`, undefined, revision);
      toast(`Published version ${value.get("version")}.`);
    } catch (refusal) {
      if (refusal.code !== "stale_draft") throw refusal;
      return review("Nothing was published: the draft changed while you were reading. This is how it is now.");
    }
    if (enabling) await withErrorToast(post)(`${api}/enable`);
    await showState();
  });
  const review = withErrorToast(async (warning) => {
    if (await saver.flush()) await catchUp();
    await draft.check();
    if (saver.dirty || !saver.revision)
      return toast("The draft is not saved yet, so it cannot be published.", "danger");
    const { revision } = saver;
    const blocked = draft.errors.length > 0;
    const body = blocked
      ? problemList(draft, panel, "Fix these before you publish.", () => dialog.close())
      : await fragment(`${location.pathname}/changes`);
    const go = button("Publish", null, "primary", null, {
      type: "submit",
      disabled: blocked || Boolean(body.querySelector("[data-unchanged]")),
    });
    replace(
      dialog.querySelector("[data-body]"),
      el(
        "form.stack",
        { onsubmit: (event) => publish(event, revision) },
        warning && el("p.notice.tone-warn", { role: "alert" }, warning),
        body,
        el(
          "div.form-actions",
          {},
          button("Cancel", null, "plain", () => dialog.close()),
          go,
        ),
      ),
    );
    dialog.showModal();
    go.focus();
  });
  return () => review();
}
