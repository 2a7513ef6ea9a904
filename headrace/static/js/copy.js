/** A button with `data-copy` copies that text to the clipboard. */
import { toast } from "./toast.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    return toast("The browser does not let this page copy. Select the text and copy it.", "danger");
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
});
