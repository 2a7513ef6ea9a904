/** Shows what a save or a delete would break, and sends it again with `force` if that is accepted. */
import { confirmDialog } from "./requests.js";

async function breaksIn(response) {
  const isProblem = response.status === 409 && response.headers.get("content-type")?.includes("problem+json");
  return isProblem ? (await response.clone().json()).breaks : undefined;
}

async function fetchAndConfirm(address, request) {
  const response = await fetch(address, request);
  const breaks = await breaksIn(response);
  if (!breaks) return response;
  const question = "Go ahead with this change? It would break what is listed here.";
  const messages = breaks.map(({ message }) => message);
  if (!(await confirmDialog(question, "Go ahead anyway", true, messages))) return response;
  const forced = new URL(address, location.href);
  forced.searchParams.set("force", "true");
  return fetch(forced, { ...request, signal: null }); // Its timeout may have passed while the dialog was open.
}

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST") ctx.fetch = fetchAndConfirm;
});
