/** Fixes the height of a write's button row, so that swapping in the response shifts no layout. */
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const row = ctx.sourceElement.closest("form")?.querySelector(".answers");
  if (row) row.style.minHeight = `${row.getBoundingClientRect().height}px`;
});
