/** Warns before a page with typed work is left, and resets the forms of a dialog that closes. */
import { clearMistakes } from "./mistakes.js";

const POSTED = "form[method=post], form[hx-post]";
/** The browser fills these in by itself, and will again. */
const SIGN_IN_FIELDS = ["username", "email", "current-password", "one-time-code"];

/** For each form, what it held when it was loaded or last saved. */
const saved = new WeakMap();

function isWork(control) {
  if (control.type === "hidden") return control.matches("config-form > *");
  return control.name && !control.matches("button") && !SIGN_IN_FIELDS.includes(control.autocomplete);
}

function contentOf(form) {
  const valueOf = (control) => (control.matches("[type=checkbox], [type=radio]") ? control.checked : control.value);
  return JSON.stringify([...form.elements].filter(isWork).map(valueOf));
}

export const hasUnsavedWork = (form) => saved.has(form) && saved.get(form) !== contentOf(form);

/** Returns a function that marks what the form holds now as saved. Later typing stays unsaved. */
export function snapshot(form) {
  const content = contentOf(form);
  return () => saved.set(form, content);
}

function watchNewForms() {
  for (const form of document.querySelectorAll(POSTED)) if (!saved.has(form)) snapshot(form)();
}

watchNewForms();
document.addEventListener("htmx:after:process", watchNewForms);

export const pageHasUnsavedWork = () => [...document.querySelectorAll(POSTED)].some(hasUnsavedWork);
addEventListener("beforeunload", (event) => pageHasUnsavedWork() && event.preventDefault());

function resetDialog({ target }) {
  if (target.open) return;
  for (const form of target.querySelectorAll("form[action]:not([aria-busy])")) {
    form.reset();
    clearMistakes(form);
    snapshot(form)();
  }
}

document.addEventListener("close", resetDialog, { capture: true });
