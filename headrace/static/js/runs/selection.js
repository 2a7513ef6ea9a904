/** Selecting runs in a list, and retrying, rerunning or cancelling them. */
import { confirmed } from "../requests.js";
import { toast } from "../toast.js";
import { refresh } from "./live.js";

const AT_ONCE = 100;
const KEPT = "Finished steps are kept, so no write is repeated.";
const ACTIONS = {
  retry: { done: "Retried", ask: (runs) => `Retry ${runs}? ${KEPT}`, none: "Only failed and cancelled runs can be retried." },
  rerun: { done: "Reran", ask: (runs) => `Rerun ${runs}? Each starts afresh with the same payload, so its writes happen again.`, none: "No run matches." },
  cancel: { done: "Cancelled", ask: (runs) => `Cancel ${runs}? What they have already done stays done.`, none: "Only open runs can be cancelled." },
};
ACTIONS.retry_current = { ...ACTIONS.retry, ask: (runs) => `Retry ${runs} on the current version? ${KEPT}` };

const list = document.getElementById("runs");
const bar = document.getElementById("selection");
const part = (name) => bar.querySelector(`[data-${name}]`);
const boxes = () => [...list.querySelectorAll("[name=ids]")];
const chosen = () => boxes().filter((box) => box.checked).map((box) => box.value);
const runs = (count) => `${count.toLocaleString("en")} run${count === 1 ? "" : "s"}`;

let everything = false;
let working = false;

function show() {
  if (!bar || working) return;
  const count = chosen().length;
  const page = list.querySelector("[data-select-page]") ?? {};
  page.checked = count > 0 && count === boxes().length;
  page.indeterminate = count > 0 && !page.checked;
  everything &&= page.checked;
  bar.hidden = !count;
  part("count").textContent = everything ? "All that match" : `${count} selected`;
  part("select-all").hidden = everything || !list.querySelector("nav");
}

function select(checked, all = false) {
  for (const box of boxes()) box.checked = checked;
  everything = all;
  show();
}

export const selectNone = () => select(false);

async function send(body) {
  const { tenant, solution } = document.body.dataset;
  const request = { method: "POST", headers: { "x-headrace-tenant": tenant }, body: JSON.stringify(body) };
  const response = await fetch(`/api/v1/solutions/${solution}${bar.dataset.of}/runs/bulk`, request).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/** Runs that arrived after the list was last drawn are not part of "all". */
function selection() {
  if (!everything) return { ids: chosen() };
  const { cursor, ...filter } = Object.fromEntries(new URLSearchParams(location.search));
  return { filter: { until: list.dataset.now, ...filter } };
}

function setWorking(on) {
  working = on;
  for (const button of bar.querySelectorAll("button")) button.hidden = on !== button.matches("[data-stop]");
}

async function work(action, ids) {
  const total = ids.length;
  const refused = [];
  let done = 0;
  let fault = "";
  setWorking(true);
  try {
    while (working && ids.length) {
      part("count").textContent = `${ACTIONS[action].done} ${done.toLocaleString("en")} of ${runs(total)}…`;
      const answer = await send({ action, ids: ids.splice(0, AT_ONCE) });
      done += answer.done;
      refused.push(...answer.refused);
      ids.unshift(...answer.remaining);
    }
  } catch (error) {
    fault = error.message;
  }
  if (refused.length) fault += ` ${runs(refused.length)} refused. ${refused[0].message}`;
  toast(`${ACTIONS[action].done} ${done < total ? `${done} of ` : ""}${runs(total)}. ${fault}`.trim(), fault ? "danger" : "ok");
  setWorking(false);
  selectNone();
  await refresh();
}

async function act(action) {
  const { remaining } = await send({ action, ...selection(), dry_run: true });
  if (!remaining.length) return toast(ACTIONS[action].none, "danger");
  const label = { cancel: "Cancel the runs", rerun: "Rerun" }[action] ?? "Retry";
  if (await confirmed(ACTIONS[action].ask(runs(remaining.length)), label, action === "cancel")) await work(action, remaining);
}

list.addEventListener("change", ({ target }) => (target.matches("[data-select-page]") ? select(target.checked) : show()));
bar?.addEventListener("click", ({ target }) => {
  const { action, selectAll, selectNone: none, stop } = target.closest("button")?.dataset ?? {};
  if (action) act(action).catch((error) => toast(error.message, "danger"));
  if (selectAll !== undefined) select(true, true);
  if (none !== undefined) selectNone();
  if (stop !== undefined) working = false;
});
addEventListener("beforeunload", (event) => working && event.preventDefault());
addEventListener("pageshow", show);
