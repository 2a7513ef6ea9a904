/** A Fact Base's console: Ctrl-Enter runs the SQL. */
const form = document.getElementById("console");

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
