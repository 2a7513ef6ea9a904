// The Publish dialog: what stands in the way, or else what would change.

import { toast } from "../../js/toast.js";
import { call, fragment, post } from "../api.js";
import { button, el, replace } from "../dom.js";
import { withErrorToast } from "./commands.js";
import { problemList } from "./problems.js";

let lastAsked;

/** Brings the badges beside the flow's name up to date. */
export async function showState() {
  const asked = (lastAsked = fragment(`${location.pathname}/state`));
  const badges = await asked;
  if (asked === lastAsked) replace(document.getElementById("flow-state"), badges);
}

/** Fills in the replay while the dialog is open. Publishing does not wait for it. */
function showReplay(section) {
  const [choice, place] = ["select", "[data-report]"].map((part) => section.querySelector(part));
  const load = async () => {
    const last = choice.value;
    replace(place, el("p.muted", {}, "Replaying…"));
    const report = await fragment(`${location.pathname}/replay?last=${last}`).catch(() =>
      el("p.row", {}, "The replay failed.", button("Try again", null, "small", load)),
    );
    if (choice.value === last) replace(place, report);
  };
  choice.addEventListener("change", load);
  load();
}

export function publisher(draft, saver, panel) {
  const { api } = draft;
  // If the server has gone away, the next save says so.
  saver.addEventListener("saved", () => showState().catch(() => {}));
  const dialog = document.getElementById("publish");
  const publish = withErrorToast(async (event, revision) => {
    event.preventDefault();
    const enabling = event.target.elements.enable?.checked;
    dialog.close();
    const version = (await call("POST", `${api}/publish`, undefined, revision)).value.get("version");
    toast(`Published version ${version}.`);
    if (enabling) await withErrorToast(post)(`${api}/enable`);
    await showState();
  });
  return withErrorToast(async () => {
    const [saved] = await Promise.all([saver.flush(), draft.check()]);
    if (!saved) return toast("The draft is not saved yet, so it cannot be published.", "danger");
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
    dialog.querySelectorAll("[data-replay]").forEach(showReplay);
  });
}
