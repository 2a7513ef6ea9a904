const toasts = document.getElementById("toasts");

/** @param {string} message @param {"ok" | "danger"} tone */
export function toast(message, tone = "ok") {
  const element = document.getElementById(`toast-${tone}`).content.firstElementChild.cloneNode(true);
  element.querySelector("span").textContent = message;
  for (const shown of [...toasts.children]) if (shown.textContent === message) shown.remove();
  toasts.append(element);
}

export const clearToasts = () => toasts.replaceChildren();

toasts.addEventListener("animationend", ({ target }) => target.remove());
