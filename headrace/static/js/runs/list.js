/** A list of runs: its filters are its address. */
import { toast } from "../toast.js";
import { reload } from "./search.js";
import { selectNone } from "./selection.js";

const TYPING = 250;
const form = document.getElementById("filters");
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

/** One search makes one step of history, however many keys it took. */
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
  if (target.name === "q") timer = setTimeout(apply, TYPING, true);
  else apply();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
addEventListener("popstate", () => location.reload());
