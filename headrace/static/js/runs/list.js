/** A list of runs: the filter form is kept in the URL's query string. */
import { toast } from "../toast.js";
import { reload } from "./search.js";
import { selectNone } from "./selection.js";

const DEBOUNCE_MS = 250;
const form = document.getElementById("filters");
const range = form.querySelector("[data-range]");

for (const input of range.children) {
  const date = new Date(input.dataset.utc);
  const local = date - date.getTimezoneOffset() * 60_000;
  if (local) input.value = new Date(local).toISOString().slice(0, 16);
}

function query() {
  const { period, since, until, ...fields } = Object.fromEntries(new FormData(form));
  const utc = (local) => local && new Date(local).toISOString();
  const times = period === "custom" ? { since: utc(since), until: utc(until) } : { since: period };
  return String(new URLSearchParams(Object.entries({ ...fields, ...times }).filter(([, value]) => value)));
}

let timer;
let typed = false;

/** Typing a search adds one history entry, not one for each key. */
async function apply(typing = false) {
  clearTimeout(timer);
  range.hidden = form.elements.period.value !== "custom";
  const search = query() && `?${query()}`;
  if (search === location.search) return;
  history[typing && typed ? "replaceState" : "pushState"](null, "", location.pathname + search);
  typed = typing;
  selectNone();
  if (!(await reload())) toast("The server cannot be reached. Try again.", "danger");
}

form.addEventListener("input", ({ target }) => {
  clearTimeout(timer);
  if (target.name === "q") timer = setTimeout(apply, DEBOUNCE_MS, true);
  else apply();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
addEventListener("popstate", () => location.reload());
