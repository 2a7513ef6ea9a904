/** A button with `data-download` downloads that URL, or shows the server's error. */
import { toast } from "./toast.js";

document.addEventListener("click", async ({ target }) => {
  const url = target.closest("[data-download]")?.dataset.download;
  if (!url) return;
  const response = await fetch(url, { headers: { "hx-request": "true" } }).catch(() => undefined);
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
