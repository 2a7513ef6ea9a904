/** The run page: follows the run, and keeps the graph and the trail pointing at the same step. */
import { refresh } from "./live.js";

const BETWEEN_DRAWS = 250;
const RECONNECT = 1500;
const run = document.getElementById("run");
const graph = document.querySelector("flow-graph");
const offline = document.getElementById("offline");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let stale = false;
let drawing = false;

/** Events only say that something changed. The page is drawn from rows, so it misses nothing. */
async function draw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    const reached = await refresh();
    graph.marks = JSON.parse(run.dataset.marks);
    stale ||= !reached;
    await pause(reached ? BETWEEN_DRAWS : RECONNECT);
  }
  drawing = false;
  follow();
}

/** @type {EventSource | undefined} */
let source;

/** A browser has few connections to a host, so a tab in the background gives its own up. */
function follow() {
  if (document.hidden || !run.dataset.events) return hangUp();
  if (source) return;
  source = new EventSource(run.dataset.events);
  source.addEventListener("open", () => (offline.hidden = true));
  source.addEventListener("run", draw);
  source.addEventListener("end", hangUp);
  source.addEventListener("error", () => {
    hangUp();
    offline.hidden = false;
    setTimeout(draw, RECONNECT);
  });
}

function hangUp() {
  source?.close();
  source = undefined;
  offline.hidden = true;
}

async function pointAt(step) {
  await customElements.whenDefined("flow-graph");
  graph.selected = step;
  graph.reveal(step);
}

function choose(step) {
  const address = new URL(location);
  address.searchParams.set("step", step);
  history.replaceState(null, "", address);
  pointAt(step);
}

function open(step) {
  const row = document.getElementById(`step-${step}`);
  if (!row) return;
  for (const other of run.querySelectorAll("[data-step]")) other.open = other === row;
  row.scrollIntoView({ block: "nearest" });
  choose(step);
}

graph.addEventListener("step-select", ({ detail }) => open(detail));
run.addEventListener("click", (event) => {
  const named = event.target.closest("[data-open-step]");
  const row = event.target.closest("summary")?.parentElement;
  if (row?.dataset.step && !row.open) choose(row.dataset.step);
  if (!named) return;
  event.preventDefault();
  open(named.dataset.openStep);
});
run.addEventListener("submit", (event) => {
  const { pass } = event.target.dataset;
  if (!pass) return;
  event.preventDefault();
  location.search = new URLSearchParams({ pass: pass + event.target.elements.index.valueAsNumber });
});

document.addEventListener("visibilitychange", follow);
follow();
const failed = run.querySelector("[data-step][open]");
if (run.dataset.chosen) open(run.dataset.chosen);
else if (failed) pointAt(failed.dataset.step);
