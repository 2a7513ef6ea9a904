const toasts = document.getElementById("toasts");

/** @param {string} message @param {"ok" | "danger"} tone */
export function toast(message, tone = "ok") {
  const made = document.getElementById(`toast-${tone}`).content.firstElementChild.cloneNode(true);
  made.querySelector("span").textContent = message;
  for (const shown of [...toasts.children]) if (shown.textContent === message) shown.remove();
  toasts.append(made);
}

toasts.addEventListener("animationend", ({ target }) => target.remove());
