/** Continues a list's search until the page is full, then keeps its total up to date. */
import { toast } from "../toast.js";
import { callApi, filters, runCount } from "./list_api.js";
import { refresh } from "./live.js";

const RECOUNT_MS = 2000;
/** Counting the matches of a text search reads every payload, so it stops here. */
const MAX_COUNT = 10_000;
const list = document.getElementById("runs");
const total = document.getElementById("total");
const rowsOf = (part) => [...part.querySelectorAll("tbody tr")];
const hrefOf = (row) => row.querySelector(".row-link").getAttribute("href");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let current = new AbortController();

/** Adds the next batch of search results. Links end in ids, which sort by time. */
function merge(next) {
  const body = list.querySelector("tbody");
  const table = next.querySelector(".run-table");
  if (body) {
    for (const row of rowsOf(next)) body.insertBefore(row, rowsOf(list).find((shown) => hrefOf(shown) < hrefOf(row)) ?? null);
  } else if (table) list.querySelector(".empty").replaceWith(table.previousElementSibling, table);
  else if (!next.querySelector("[rel=next]")) list.querySelector(".empty").replaceWith(next.querySelector(".empty"));

  const [progress, nextProgress] = [list, next].map((part) => part.querySelector("[data-progress]"));
  if (!nextProgress || rowsOf(list).length >= list.dataset.pageSize) progress.remove();
  else for (const part of ["progress", "span"]) progress.querySelector(part).replaceWith(nextProgress.querySelector(part));

  const [link, nextLink] = [list, next].map((part) => part.querySelector("[rel=next]"));
  if (nextLink) link.replaceWith(nextLink);
  else (link.parentElement.querySelectorAll("a").length > 1 ? link : link.parentElement).remove();
  list.dispatchEvent(new Event("runs-found"));
}

async function search(signal) {
  while (list.querySelector("[data-progress]")) {
    const response = await fetch(list.querySelector("[rel=next]").href, { signal });
    const next = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("runs");
    signal.throwIfAborted();
    if (!next) throw new Error(`The server answered ${response.status}.`);
    merge(next);
  }
}

function showTotal(text) {
  if (total.textContent !== text) total.textContent = text;
}

async function count(signal) {
  if (!list.querySelector("nav")) return showTotal(rowsOf(list).length ? runCount(rowsOf(list).length) : "");
  let [sum, cursor] = [0, ""];
  do {
    const page = await callApi(`/count?${new URLSearchParams({ ...filters(), cursor })}`, { signal });
    [sum, cursor] = [sum + page.count, page.next];
    showTotal(cursor ? `At least ${runCount(sum)}` : runCount(sum));
  } while (cursor && sum < MAX_COUNT);
}

function stop() {
  current.abort();
  list.querySelector("[data-progress] progress")?.remove();
  list.querySelector("[data-stop-search]")?.remove();
  const [heading, text] = list.querySelectorAll(".empty p");
  if (!heading) return;
  heading.textContent = "The search has stopped";
  text.textContent = "Nothing was found yet. Search older goes on from here.";
}

/** A live list is counted again, less often the longer that takes. */
async function searchAndCount(signal) {
  do {
    try {
      await search(signal);
    } catch {
      if (signal.aborted) return;
      stop();
      return toast("The search could not go on. Try again.", "danger");
    }
    const startedAt = performance.now();
    if (!document.hidden || !total.textContent) await count(signal).catch(() => signal.aborted || showTotal(""));
    const due = performance.now() + 30 * (performance.now() - startedAt);
    do await sleep(RECOUNT_MS);
    while (performance.now() < due && !list.querySelector("[data-progress]"));
  } while (!signal.aborted && ("poll" in list.dataset || list.querySelector("[data-progress]")));
}

/** Reloads the list for the current URL. Returns false if the server could not be reached. */
export async function reload() {
  current.abort();
  const { signal } = (current = new AbortController());
  showTotal("");
  const reached = await refresh();
  if (reached && !signal.aborted) searchAndCount(signal);
  return reached;
}

list.addEventListener("click", ({ target }) => target.closest("[data-stop-search]") && stop());
searchAndCount(current.signal);
