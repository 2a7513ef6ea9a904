/** Ctrl-K: narrows a list of places as one types. */
const RUN_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const SHOWN = 50;

/** @param {HTMLDialogElement} dialog */
function start(dialog) {
  const input = dialog.querySelector("input");
  const list = dialog.querySelector("[role=listbox]");
  /** @type {HTMLAnchorElement[] | undefined} */
  let places;
  let chosen = 0;
  let entered = false;

  function choose(index) {
    const options = [...list.children];
    chosen = (index + options.length) % options.length || 0;
    options.forEach((option, at) => {
      option.id = `jump-${at}`;
      option.ariaSelected = String(at === chosen);
    });
    input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function matches(query) {
    if (RUN_ID.test(query)) {
      const run = dialog.querySelector("template").content.firstElementChild.cloneNode(true);
      run.setAttribute("href", run.getAttribute("href") + query);
      return [run];
    }
    const words = query.split(/\s+/);
    const textOf = (place) => place.textContent.toLowerCase();
    const found = places.filter((place) => words.every((word) => textOf(place).includes(word)));
    return found.sort((a, b) => textOf(b).startsWith(query) - textOf(a).startsWith(query));
  }

  function narrow() {
    if (!places) return;
    list.replaceChildren(...matches(input.value.trim().toLowerCase()).slice(0, SHOWN));
    dialog.querySelector(".jump-none").hidden = list.children.length > 0;
    choose(0);
  }

  new MutationObserver((_, observer) => {
    observer.disconnect();
    places = [...list.children];
    narrow();
    if (entered) list.children[0]?.click();
  }).observe(list, { childList: true });

  input.addEventListener("input", narrow);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    entered = !step;
    if (step) choose(chosen + step);
    else list.children[chosen]?.click();
  });
  dialog.addEventListener("close", () => {
    input.value = "";
    narrow();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (dialog.open) dialog.close();
    else dialog.showModal();
  });
}

document.querySelectorAll("dialog.jump").forEach(start);
