/** A list of runs: its filters are its address. */
import { toast } from "../toast.js";
import { refresh } from "./live.js";
import { selectNone } from "./selection.js";

const TYPING = 250;
const form = document.getElementById("filters");
const list = document.getElementById("runs");
const range = form.querySelector("[data-range]");

for (const input of range.children) {
  const moment = new Date(input.dataset.utc);
  const local = moment - moment.getTimezoneOffset() * 60_000;
  if (local) input.value = new Date(local).toISOString().slice(0, 16);
}

function query() {
  const { period, since, until, ...given } = Object.fromEntries(new FormData(form));
  const utc = (local) => local && new Date(local).toISOString();
  const times = period === "custom" ? { since: utc(since), until: utc(until) } : { since: period };
  return String(new URLSearchParams(Object.entries({ ...given, ...times }).filter(([, value]) => value)));
}

let timer;
let typed = false;
let searching = null;

/** One search makes one step of history, however many keys it took. */
async function apply(typing = false) {
  clearTimeout(timer);
  range.hidden = form.elements.period.value !== "custom";
  const search = query() && `?${query()}`;
  if (search === location.search) return;
  history[typing && typed ? "replaceState" : "pushState"](null, "", location.pathname + search);
  typed = typing;
  searching = null;
  selectNone();
  if (!(await refresh())) toast("The server cannot be reached. Try again.", "danger");
}


/** Each request searches a stretch. This goes on until one finds something, or is pressed again. */
async function searchOlder(link) {
  const mine = (searching = searching ? null : Symbol());
  if (!mine) return;
  history.pushState(null, "", link.href);
  while ((await refresh()) && searching === mine && !list.querySelector("table")) {
    const older = list.querySelector("[data-search-older]");
    if (!older) break;
    history.replaceState(null, "", older.href);
    list.querySelector(".empty .strong").textContent = "Searching…";
    older.lastChild.textContent = "Stop";
  }
  if (searching === mine) searching = null;
}

list.addEventListener("click", (event) => {
  const link = event.target.closest("[data-search-older]");
  if (!link) return;
  event.preventDefault();
  searchOlder(link);
});
form.addEventListener("input", ({ target }) => {
  clearTimeout(timer);
  if (target.name === "q") timer = setTimeout(apply, TYPING, true);
  else apply();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
addEventListener("popstate", () => location.reload());
