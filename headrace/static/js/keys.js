/** Keyboard shortcuts: a one-key `aria-keyshortcuts` clicks its control; Ctrl-Enter submits a form. */
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.defaultPrevented) return;
  const modifier = event.ctrlKey || event.metaKey;
  if (modifier && key === "Enter") return target.closest("form[hx-post]")?.requestSubmit();
  if (modifier || event.altKey || key?.length !== 1) return;
  if (target.isContentEditable || target.closest("input, textarea, select, dialog")) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});
