/** `?new=bot&name=slack` opens a list's dialog for a new resource, with that name filled in. */
const query = new URLSearchParams(location.search);
const dialog = query.has("new") ? document.querySelector(`dialog#new-${CSS.escape(query.get("new"))}`) : null;

if (dialog) {
  const name = query.get("name") ?? "";
  dialog.querySelector("input[name=slug], input[name=name]")?.setAttribute("value", name);
  for (const kind of dialog.querySelectorAll("a[href*='/new/kind/']")) kind.search = new URLSearchParams({ name });
  history.replaceState(history.state, "", location.pathname);
  dialog.showModal();
}
