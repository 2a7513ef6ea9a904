/**
 * Sends every form in the background and once, so that a refusal or a lost network leaves what
 * was typed, files too, where it is.
 */
import { clearToasts } from "../toast.js";
import { clearMistakes, showRefusal } from "./mistakes.js";
import { hasUnsavedWork, pageHasUnsavedWork, snapshot } from "./unsaved.js";

const REVISION = "$revision";
const MEGABYTE = 1024 * 1024;
const NO_ANSWER = "The server cannot be reached, so this may not have been saved. Try again.";

/** The forms whose next request replaces whatever revision is stored. */
const overwriting = new WeakSet();
const busy = new WeakSet();
/** For each request under way, its `senders` and the `snapshots` of its forms. */
const submissions = new WeakMap();

function setBusy(sender, on) {
  on ? busy.add(sender) : busy.delete(sender);
  sender.ariaBusy = on ? "true" : null;
}

/** The form that a request comes from, and then the one that it includes. */
function formsOf({ sourceElement }) {
  const included = sourceElement.getAttribute("hx-include");
  return [sourceElement.closest("form"), included && document.querySelector(`form${included}`)].filter(Boolean);
}

/** What is busy during a request: its forms, or a button that stands alone. */
function sendersOf(ctx) {
  if (ctx.request.method !== "POST" || !ctx.sourceElement.matches("form, button")) return [];
  return formsOf(ctx).length ? formsOf(ctx) : [ctx.sourceElement];
}

function problemOf(response, text) {
  if (response.headers.get("content-type")?.includes("problem+json")) return JSON.parse(text);
  return { detail: response.status === 413 ? "This is too large to send." : `The server answered ${response.status}. Try again.` };
}

function refuse(ctx, problem) {
  const [forms, source] = [formsOf(ctx), ctx.sourceElement];
  if (problem.sign_in && !forms.some(hasUnsavedWork)) return location.assign(problem.sign_in);
  showRefusal(forms, problem, () => {
    overwriting.add(source);
    source.matches("form") ? source.requestSubmit(ctx.request.submitter) : source.click();
  });
}

/** Also in the Delete button of the thing that was saved. */
function replaceRevision(forms, revision) {
  const buttons = [...document.querySelectorAll(`button[name="${REVISION}"]`)];
  for (const field of forms.map((form) => form.elements[REVISION]).filter(Boolean)) {
    for (const each of [field, ...buttons.filter(({ value }) => value === field.value)]) each.value = revision;
  }
}

/** A form's files travel in one request, so their limit is for all of them together. */
function oversizeProblem(form) {
  const inputs = [...form.querySelectorAll("[type=file][data-max-mb]")].filter((input) => input.files.length);
  const total = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
  const limit = Number(inputs[0]?.dataset.maxMb);
  if (!(total >= limit * MEGABYTE)) return null;
  const [size, several] = [`${(total / MEGABYTE).toFixed(1)} MB`, inputs.length > 1];
  const message = `${several ? `Together the files are ${size}` : `This file is ${size}`}. The limit is ${limit} MB.`;
  return { detail: message, fields: inputs.map(({ name }) => ({ field: name, message })) };
}

/** A filter leads to another page, which is asked first so that its refusal stays in this form. */
async function openIfAccepted(form) {
  const url = new URL(form.getAttribute("action") ?? "", location.href);
  url.search = new URLSearchParams(new FormData(form));
  try {
    const response = await fetch(url, { headers: { "hx-request": "true" } });
    response.ok ? location.assign(url) : showRefusal([form], problemOf(response, await response.text()));
  } catch {
    showRefusal([form], { detail: "The server cannot be reached. Try again." });
  }
}

// On the window, so that it comes after htmx and after any script that sends a form itself.
addEventListener("submit", (event) => {
  const form = event.target;
  const method = form.getAttribute("method") ?? "get";
  if (event.defaultPrevented || method === "dialog" || form.matches("[role=search]")) return;
  event.preventDefault();
  if (method === "get") return openIfAccepted(form);
  const url = form.getAttribute("action") ?? location.pathname + location.search;
  htmx.ajax("POST", url, { source: form, event, target: "main", select: "main", swap: "outerHTML" });
});

// The answer to the first click of a double click can be here before the second.
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button[hx-post], form[method=post] [type=submit]")) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", dropSecondClick, { capture: true });

document.addEventListener("htmx:config:request", (event) => {
  const { ctx } = event.detail;
  const [senders, forms] = [sendersOf(ctx), formsOf(ctx)];
  if (!senders.length) return;
  if (senders.some((each) => busy.has(each))) return event.preventDefault();
  const oversize = forms.map(oversizeProblem).find(Boolean);
  if (oversize) return event.preventDefault(), refuse(ctx, oversize);
  if (overwriting.delete(ctx.sourceElement)) ctx.request.body.set(REVISION, "*");
  if ([...ctx.request.body.values()].some((value) => value.size)) ctx.request.timeout = 0;
  for (const each of senders) setBusy(each, true);
  submissions.set(ctx, { senders, snapshots: forms.map(snapshot) });
});

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (!submissions.has(ctx)) return;
  clearToasts();
  formsOf(ctx).forEach(clearMistakes);
  const { target, sourceElement } = ctx;
  const showsOutcome = target && !ctx.select && !target.contains(sourceElement) && !target.closest("form");
  if (showsOutcome) target.replaceChildren();
});

document.addEventListener("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  const { response, text } = ctx;
  const revision = response.headers.get("etag")?.match(/"(.+)"/)?.[1];
  if (revision) replaceRevision(formsOf(ctx), revision);
  if (response.status < 400) return submissions.get(ctx)?.snapshots.forEach((markSaved) => markSaved());
  event.preventDefault();
  refuse(ctx, problemOf(response, text));
});

document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
  if (!ctx || ctx.text !== undefined) return;
  refuse(ctx, { detail: submissions.has(ctx) ? NO_ANSWER : "The server cannot be reached. Try again." });
});

// A form whose answer leads to another page stays busy until that has loaded, unless the person
// may choose to stay for the sake of another form.
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (!submissions.has(ctx) || (ctx.keepIndicators && !pageHasUnsavedWork())) return;
  for (const each of submissions.get(ctx).senders) setBusy(each, false);
});
