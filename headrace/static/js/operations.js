// Filters an Integration's operations to those that contain every word typed.

const [search, list, count] = ["find-operation", "operations", "operation-count"].map((id) =>
  document.getElementById(id),
);
const rows = [...list.children].map((row) => [row, row.textContent.toLowerCase()]);

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
  const [shown, chosen] = [":scope > :not([hidden])", ":checked"].map((all) => list.querySelectorAll(all).length);
  count.textContent = `${shown} of ${rows.length} shown, ${chosen} chosen`;
}

search.addEventListener("input", filter);
list.addEventListener("change", filter);
filter();
