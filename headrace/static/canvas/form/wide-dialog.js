// Room for an editor that the panel is too narrow for. Edits count as they are made.

import { button, el, newId } from "../dom.js";

export function openWide(title, content, onclose) {
  const id = newId();
  const done = button("Done", null, "primary", () => dialog.close());
  const dialog = el(
    "dialog.dialog.widest",
    { "aria-labelledby": id },
    el("h2", { id }, title),
    content,
    el("div.form-actions", {}, done),
  );
  dialog.addEventListener("close", () => (dialog.remove(), onclose()));
  document.body.appendChild(dialog).showModal();
  return dialog;
}
