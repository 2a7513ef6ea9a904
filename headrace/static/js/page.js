/** What every page does: times, copy buttons, the theme, forms and Ctrl-K. */
import "./breaks.js";
import "./copy.js";
import "./creating.js";
import "./downloads.js";
import "./forms/sending.js";
import "./jump.js";
import "./kept-work.js";
import "./keys.js";
import "./requests.js";
import "./times.js";

/** @param {string} name @param {string} value */
function setCookie(name, value) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  document.cookie = `headrace_${name}=${value}; path=/; max-age=31536000; samesite=lax${secure}`;
}

const { tenant, solution } = document.body.dataset;
if (solution) setCookie("place", `${tenant}/${solution}`);

// Scroll the sidebar's current entry into view, for short windows.
const current = document.querySelector(".nav-groups [aria-current]");
const list = current?.parentElement;
if (list) list.scrollTop = current.getBoundingClientRect().bottom + 16 - list.getBoundingClientRect().bottom;

// A page restored from the back/forward cache has stale data and disabled buttons.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("click", ({ target }) => {
  const theme = target.closest("[data-set-theme]")?.dataset.setTheme;
  if (theme) setCookie("theme", (document.documentElement.dataset.theme = theme));
  target.closest("button.menu-item")?.closest("[popover]")?.hidePopover();
});
