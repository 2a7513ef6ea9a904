/** Confirmation dialogs and idempotency keys for htmx requests. */

/**
 * @param {string} question The first sentence is the heading.
 * @param {string} action The label of the button that goes ahead.
 * @param {string[]} items Listed under the question.
 * @returns {Promise<boolean>}
 */
export function confirmDialog(question, action = "Confirm", dangerous = false, items = []) {
  const dialog = document.getElementById("confirm");
  if (dialog.open) return Promise.resolve(false); // One answer must not confirm two requests.
  const split = question.lastIndexOf("? ") + 1 || question.length;
  dialog.querySelector("h2").textContent = question.slice(0, split);
  dialog.querySelector("[data-question]").textContent = question.slice(split);
  const listed = items.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  dialog.querySelector("ul").replaceChildren(...listed);
  dialog.querySelector("ul").hidden = !items.length;
  const button = dialog.querySelector("[value=yes]");
  button.textContent = action;
  dialog.querySelector("[autofocus]").textContent = action.startsWith("Cancel") ? "Go back" : "Cancel";
  button.classList.toggle("danger", dangerous);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }),
  );
}

export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * The server acts once on a form that is sent twice with one key. The key lasts until something
 * is typed or an answer is shown, so trying again after a lost answer does nothing twice.
 */
let idempotencyKey = newIdempotencyKey();
for (const type of ["pageshow", "input"]) addEventListener(type, () => (idempotencyKey = newIdempotencyKey()));
document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST") ctx.request.headers["Idempotency-Key"] = idempotencyKey;
});

document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  const isShown = ctx.response.status < 500 && !ctx.hx.redirect;
  if (ctx.request.method === "POST" && isShown) idempotencyKey = newIdempotencyKey();
});

document.addEventListener("htmx:confirm", async (event) => {
  event.preventDefault();
  const { ctx, issueRequest, dropRequest } = event.detail;
  const source = ctx.sourceElement;
  const action = source.matches("button") ? source.textContent.trim() : "";
  const yes = await confirmDialog(ctx.confirm, action || undefined, source.matches(".danger"));
  (yes ? issueRequest : dropRequest)();
});
