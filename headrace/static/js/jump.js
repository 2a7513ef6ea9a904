/** Ctrl-K: the search dialog, which filters its links as the user types. */
const RUN_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const MAX_RESULTS = 50;

/** @param {HTMLDialogElement} dialog */
function setUp(dialog) {
  const input = dialog.querySelector("input");
  const list = dialog.querySelector("[role=listbox]");
  /** @type {HTMLAnchorElement[] | undefined} */
  let links;
  let activeIndex = 0;
  let enterPressed = false;

  function activate(index) {
    const options = [...list.children];
    activeIndex = (index + options.length) % options.length || 0;
    options.forEach((option, at) => {
      option.id = `jump-${at}`;
      option.ariaSelected = String(at === activeIndex);
    });
    input.setAttribute("aria-activedescendant", options[activeIndex]?.id ?? "");
    options[activeIndex]?.scrollIntoView({ block: "nearest" });
  }

  function matches(query) {
    if (RUN_ID.test(query)) {
      const run = dialog.querySelector("template").content.firstElementChild.cloneNode(true);
      run.setAttribute("href", run.getAttribute("href") + query);
      return [run];
    }
    const words = query.split(/\s+/);
    const textOf = (link) => link.textContent.toLowerCase();
    const found = links.filter((link) => words.every((word) => textOf(link).includes(word)));
    return found.sort((a, b) => textOf(b).startsWith(query) - textOf(a).startsWith(query));
  }

  function filter() {
    if (!links) return;
    list.replaceChildren(...matches(input.value.trim().toLowerCase()).slice(0, MAX_RESULTS));
    dialog.querySelector(".jump-none").hidden = list.children.length > 0;
    activate(0);
  }

  new MutationObserver((_, observer) => {
    observer.disconnect();
    links = [...list.children];
    filter();
    if (enterPressed) list.children[0]?.click();
  }).observe(list, { childList: true });

  input.addEventListener("input", filter);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    enterPressed = !step;
    if (step) activate(activeIndex + step);
    else list.children[activeIndex]?.click();
  });
  dialog.addEventListener("close", () => {
    input.value = "";
    filter();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (dialog.open) dialog.close();
    else dialog.showModal();
  });
}

document.querySelectorAll("dialog.jump").forEach(setUp);
