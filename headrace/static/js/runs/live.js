/** Refreshes the elements that have `data-live` from the server. */
import { toast } from "../toast.js";

const POLL_MS = 2000;
htmx.config.morphIgnore.push("open");

let latest = new AbortController();

/** A later call aborts an earlier one. Returns false if the server could not be reached. */
export async function refresh() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  let response, text;
  try {
    response = await fetch(location.href, { headers: { "hx-request": "true" }, signal });
    text = await response.text();
  } catch {
    return signal.aborted;
  }
  if (response.headers.has("hx-redirect")) location.reload();
  if (response.status >= 500) return false;
  if (!response.ok) {
    toast(JSON.parse(text).detail, "danger");
    return true;
  }
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const target of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(target.id);
    if (fresh) await htmx.swap({ sourceElement: target, target, text: fresh.outerHTML, swap: "outerMorph" });
  }
  return true;
}

/** Polls while an element has `data-poll`, unless the user has selected rows or text. */
async function poll() {
  const inUse = document.querySelector("[data-poll] :checked") || !getSelection().isCollapsed;
  if (document.querySelector("[data-poll]") && !document.hidden && !inUse) await refresh();
  setTimeout(poll, POLL_MS);
}

setTimeout(poll, POLL_MS);
