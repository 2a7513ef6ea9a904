/** Keeps a version's graph and its list of changes pointing at the same step. */
const graph = document.querySelector("flow-graph");

async function reveal(change) {
  await customElements.whenDefined("flow-graph");
  graph.reveal(change?.dataset.change);
}

document.addEventListener("step-select", ({ detail: step }) => {
  const change = document.querySelector(`[data-change="${CSS.escape(step)}"]`);
  if (!change) return;
  change.open = true;
  change.scrollIntoView({ block: "nearest", behavior: "smooth" });
});
document.addEventListener("click", ({ target }) => reveal(target.closest("[data-change]")));
reveal(document.querySelector("[data-change]"));
