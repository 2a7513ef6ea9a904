/** A control with a one-key `aria-keyshortcuts` answers to that key; Ctrl-Enter sends a form. */
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.defaultPrevented) return;
  const held = event.ctrlKey || event.metaKey;
  if (held && key === "Enter") return target.closest("form[hx-post]")?.requestSubmit();
  if (held || event.altKey || key?.length !== 1) return;
  if (target.isContentEditable || target.closest("input, textarea, select, dialog")) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});
