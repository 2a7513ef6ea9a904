/** Choosing a step on the graph opens its changes. */
document.addEventListener("step-select", ({ detail: step }) => {
  const change = document.querySelector(`[data-change="${CSS.escape(step)}"]`);
  if (!change) return;
  change.open = true;
  change.scrollIntoView({ block: "nearest", behavior: "smooth" });
});
