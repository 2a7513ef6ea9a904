/** Goes on with a list's search until its page is full, and then keeps its total. */
import { toast } from "../toast.js";
import { callApi, filters, runs } from "./list_api.js";
import { refresh } from "./live.js";

const RECOUNT = 2000;
/** Counting a text reads every payload, so it stops here. */
const ENOUGH = 10_000;
const list = document.getElementById("runs");
const total = document.getElementById("total");
const rowsOf = (part) => [...part.querySelectorAll("tbody tr")];
const addressOf = (row) => row.querySelector(".row-link").getAttribute("href");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let current = new AbortController();

/** Adds what the next stretch of the search found. Addresses end in ids, which sort by time. */
function merge(next) {
  const body = list.querySelector("tbody");
  const table = next.querySelector(".run-table");
  if (body) {
    for (const row of rowsOf(next)) body.insertBefore(row, rowsOf(list).find((shown) => addressOf(shown) < addressOf(row)) ?? null);
  } else if (table) list.querySelector(".empty").replaceWith(table.previousElementSibling, table);
  else if (!next.querySelector("[rel=next]")) list.querySelector(".empty").replaceWith(next.querySelector(".empty"));

  const [progress, moved] = [list, next].map((part) => part.querySelector("[data-progress]"));
  if (!moved || rowsOf(list).length >= list.dataset.pageSize) progress.remove();
  else for (const part of ["progress", "span"]) progress.querySelector(part).replaceWith(moved.querySelector(part));

  const [link, further] = [list, next].map((part) => part.querySelector("[rel=next]"));
  if (further) link.replaceWith(further);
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
  if (!list.querySelector("nav")) return showTotal(rowsOf(list).length ? runs(rowsOf(list).length) : "");
  let [sum, cursor] = [0, ""];
  do {
    const answer = await callApi(`/count?${new URLSearchParams({ ...filters(), cursor })}`, { signal });
    [sum, cursor] = [sum + answer.count, answer.next];
    showTotal(cursor ? `At least ${runs(sum)}` : runs(sum));
  } while (cursor && sum < ENOUGH);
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
async function complete(signal) {
  do {
    try {
      await search(signal);
    } catch {
      if (signal.aborted) return;
      stop();
      return toast("The search could not go on. Try again.", "danger");
    }
    const began = performance.now();
    if (!document.hidden || !total.textContent) await count(signal).catch(() => signal.aborted || showTotal(""));
    const due = performance.now() + 30 * (performance.now() - began);
    do await pause(RECOUNT);
    while (performance.now() < due && !list.querySelector("[data-progress]"));
  } while (!signal.aborted && ("poll" in list.dataset || list.querySelector("[data-progress]")));
}

/** Draws the list for the page's address. Gives false if the server could not be reached. */
export async function reload() {
  current.abort();
  const { signal } = (current = new AbortController());
  showTotal("");
  const reached = await refresh();
  if (reached && !signal.aborted) complete(signal);
  return reached;
}

list.addEventListener("click", ({ target }) => target.closest("[data-stop-search]") && stop());
complete(current.signal);
