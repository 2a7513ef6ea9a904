/** Keeps a write's row of buttons as tall as it was, so that its answer moves nothing below it. */
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const row = ctx.sourceElement.closest("form")?.querySelector(".answers");
  if (row) row.style.minHeight = `${row.getBoundingClientRect().height}px`;
});
