/** A button with `data-download` saves that address's file, or says why it was refused. */
import { toast } from "./toast.js";

document.addEventListener("click", async ({ target }) => {
  const address = target.closest("[data-download]")?.dataset.download;
  if (!address) return;
  const response = await fetch(address, { headers: { "hx-request": "true" } }).catch(() => undefined);
  const name = response?.headers.get("content-disposition")?.match(/filename="(.+)"/)?.[1];
  if (!name) {
    const problem = await response?.json().catch(() => undefined);
    return toast(problem?.detail ?? "The server did not answer. Try again.", "danger");
  }
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
  toast(`Saved ${name}.`);
});
