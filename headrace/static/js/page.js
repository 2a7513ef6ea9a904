/** What every page does: times, copy buttons, the theme, failed requests and Ctrl-K. */
import "./copy.js";
import "./creating.js";
import "./downloads.js";
import "./jump.js";
import "./keys.js";
import "./requests.js";
import "./times.js";

/** @param {string} name @param {string} value */
function remember(name, value) {
  document.cookie = `headrace_${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

const { tenant, solution } = document.body.dataset;
if (solution) remember("place", `${tenant}/${solution}`);

// On a low screen the sidebar scrolls.
const current = document.querySelector(".nav-groups [aria-current]");
const list = current?.parentElement;
if (list) list.scrollTop = current.getBoundingClientRect().bottom + 16 - list.getBoundingClientRect().bottom;

// A page that Back brings out of memory shows old state, with its buttons still switched off.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("click", ({ target }) => {
  const theme = target.closest("[data-set-theme]")?.dataset.setTheme;
  if (theme) remember("theme", (document.documentElement.dataset.theme = theme));
  target.closest("button.menu-item")?.closest("[popover]")?.hidePopover();
});

// A second press would find a one-time link used, and lose the answer to the first.
document.addEventListener("submit", ({ target, submitter }) => {
  if (submitter && target.matches("[data-once]")) submitter.disabled = true;
});
