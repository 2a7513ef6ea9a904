/** Shows a refusal in the form that was sent: each mistake beside its field, the rest in a notice. */
import { toast } from "../toast.js";

/** For checks that do not know what their field is called. The first that the form has is taken. */
const FIELDS_BY_CODE = {
  invalid_slug: ["slug"],
  slug_taken: ["slug", "new_slug", "name"],
  invalid_name: ["name"],
  name_taken: ["slug", "key", "name"],
  empty_key: ["key"],
  invalid_email: ["email"],
  already_member: ["email"],
  weak_password: ["new_password", "password"],
  wrong_password: ["password"],
  wrong_code: ["code"],
  invalid_json: ["value", "payload"],
};

/** For each form, the functions that take its marks away. */
const undoing = new WeakMap();
let lastId = 0;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const controlsOf = (form) => [...form.elements].filter((each) => each.name && !each.matches("button, [type=hidden]"));

function noticeOf(form) {
  if (!form.querySelector("[data-refusal]")) {
    const notice = element("p", { className: "notice tone-danger", role: "alert" });
    notice.dataset.refusal = "";
    const buttons = [...form.children].findLast((child) => child.querySelector("[type=submit]") ?? child.type === "submit");
    form.insertBefore(notice, buttons ?? null);
  }
  return form.querySelector("[data-refusal]");
}

export function clearMistakes(form) {
  for (const undo of undoing.get(form) ?? []) undo();
  undoing.set(form, []);
  const notice = form.querySelector("[data-refusal]");
  if (notice) notice.hidden = true;
}

function mark(form, control, message) {
  const note = element("p", { className: "field-error", role: "alert", id: `mistake-${++lastId}`, textContent: message });
  const [field, help] = [control.closest(".field"), control.getAttribute("aria-describedby")];
  field ? field.append(note) : control.after(note);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", `${note.id} ${help ?? ""}`.trim());
  undoing.get(form).push(() => {
    note.remove();
    control.removeAttribute("aria-invalid");
    help ? control.setAttribute("aria-describedby", help) : control.removeAttribute("aria-describedby");
  });
}

function controlNamed(form, names) {
  const controls = controlsOf(form);
  return names.map((name) => controls.find((each) => each.name.split(".").at(-1) === name)).find(Boolean);
}

function mistakesIn(form, { fields, code, status, detail }) {
  if (fields?.length) return fields;
  const controls = controlsOf(form);
  const onlyOne = status === 422 && controls.length === 1 && !form.querySelector("config-form");
  const control = onlyOne ? controls[0] : controlNamed(form, FIELDS_BY_CODE[code] ?? []);
  return control ? [{ field: control.name, message: detail }] : [];
}

/** Returns the mistakes that have no field here. */
function markFields(form, mistakes) {
  const generated = [...form.querySelectorAll("config-form")];
  const unplaced = mistakes.filter(({ field, message }) => {
    // `oidc.client_secret` is the field `client_secret`, and `recipients.1` is `recipients`.
    const control = controlNamed(form, field.split(".").reverse());
    if (control) mark(form, control, message);
    return !control;
  });
  if (!generated.length) return unplaced;
  const byForm = Map.groupBy(unplaced, ({ field }) => generated.find((each) => each.has(field)) ?? generated[0]);
  for (const [each, own] of byForm) {
    each.showProblems(own);
    undoing.get(form).push(() => each.showProblems([]));
  }
  return [];
}

/** `rate_limit.per_second` as `Per second`. */
function inWords({ field, message }) {
  const name = field.split(".").findLast((key) => /\D/.test(key))?.replaceAll("_", " ");
  return name ? `${name[0].toUpperCase()}${name.slice(1)}: ${message}` : message;
}

/** The notice's text and its ways out. `saveAnyway` sends the form again, over what is stored. */
function adviceFor({ code, detail, exists, sign_in }, saveAnyway) {
  const link = (textContent, href) => element("a", { textContent, href, target: "_blank" });
  if (code === "signed_out") {
    return ["You have been signed out. ", link("Sign in again in a new tab", sign_in), ", then send this once more."];
  }
  if (code !== "stale") return [detail];
  if (!exists) return [`${detail} Copy what you want to keep before you leave this page.`];
  const anyway = element("button", { type: "button", className: "link", textContent: "replace it with yours" });
  anyway.addEventListener("click", saveAnyway);
  return [`${detail} `, link("Open the current version", location.href), " in a new tab and edit that, or ", anyway, "."];
}

/**
 * @param {HTMLFormElement[]} forms Those that were sent. The notice goes into the first.
 * @param {{detail: string, code?: string, status?: number, fields?: {field: string, message: string}[]}} problem
 */
export function showRefusal(forms, problem, saveAnyway) {
  const [form] = forms;
  if (!form?.checkVisibility() || form.matches("[data-toasts]")) {
    const advice = ["stale", "stale_draft"].includes(problem.code) ? " Reload to see how it is now." : "";
    return toast(problem.detail + advice, "danger");
  }
  forms.forEach(clearMistakes);
  const fieldsForm = forms.at(-1);
  const mistakes = mistakesIn(fieldsForm, problem);
  const unplaced = markFields(fieldsForm, mistakes).map(inWords);
  const first = fieldsForm.querySelector("[aria-invalid=true]");
  first?.closest("details")?.setAttribute("open", "");
  first?.focus();
  if (first && mistakes.length && !unplaced.length) return;
  const [notice, text] = [noticeOf(form), element("span")];
  const summary = unplaced.join(" ") || "Check the marked fields.";
  text.append(...(mistakes.length ? [summary] : adviceFor(problem, saveAnyway)));
  notice.replaceChildren(text);
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}
