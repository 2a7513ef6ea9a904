/** A Fact Base's console: Ctrl-Enter runs the SQL, and submitting clears the last result. */
const form = document.getElementById("console");

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!form.querySelector("[type=submit]").disabled) form.requestSubmit();
});

form.addEventListener("submit", () => {
  form.querySelector("[data-refusal]").hidden = true;
  document.getElementById("result").replaceChildren();
});
