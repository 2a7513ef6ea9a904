/** The run page: follows the run, and keeps the graph and the trail on the same step. */
import { refresh } from "./live.js";

const REDRAW_DELAY_MS = 250;
const RECONNECT_MS = 1500;
const run = document.getElementById("run");
const graph = document.querySelector("flow-graph");
const offline = document.getElementById("offline");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let stale = false;
let drawing = false;

/** Events only say that something changed. The page is fetched again, so a lost event does no harm. */
async function draw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    const reached = await refresh();
    graph.marks = JSON.parse(run.dataset.marks);
    stale ||= !reached;
    await sleep(reached ? REDRAW_DELAY_MS : RECONNECT_MS);
  }
  drawing = false;
  connect();
}

/** @type {EventSource | undefined} */
let source;

/** A browser allows few connections to a host, so a background tab closes its own. */
function connect() {
  if (document.hidden || !run.dataset.events) return disconnect();
  if (source) return;
  source = new EventSource(run.dataset.events);
  source.addEventListener("open", () => (offline.hidden = true));
  source.addEventListener("run", draw);
  source.addEventListener("end", disconnect);
  source.addEventListener("error", () => {
    disconnect();
    offline.hidden = false;
    setTimeout(draw, RECONNECT_MS);
  });
}

function disconnect() {
  source?.close();
  source = undefined;
  offline.hidden = true;
}

async function highlight(step) {
  await customElements.whenDefined("flow-graph");
  graph.selected = step;
  graph.reveal(step);
}

function selectStep(step) {
  const url = new URL(location);
  url.searchParams.set("step", step);
  history.replaceState(null, "", url);
  highlight(step);
}

function open(step) {
  const row = document.getElementById(`step-${step}`);
  if (!row) return;
  for (const other of run.querySelectorAll("[data-step]")) other.open = other === row;
  row.scrollIntoView({ block: "nearest" });
  selectStep(step);
}

graph.addEventListener("step-select", ({ detail }) => open(detail));
run.addEventListener("click", (event) => {
  const link = event.target.closest("[data-open-step]");
  const row = event.target.closest("summary")?.parentElement;
  if (row?.dataset.step && !row.open) selectStep(row.dataset.step);
  if (!link) return;
  event.preventDefault();
  open(link.dataset.openStep);
});
run.addEventListener("submit", (event) => {
  const { pass } = event.target.dataset;
  if (!pass) return;
  event.preventDefault();
  location.search = new URLSearchParams({ pass: pass + event.target.elements.index.valueAsNumber });
});

document.addEventListener("visibilitychange", connect);
connect();
const failed = run.querySelector("[data-step][open]");
if (run.dataset.chosen) open(run.dataset.chosen);
else if (failed) highlight(failed.dataset.step);
