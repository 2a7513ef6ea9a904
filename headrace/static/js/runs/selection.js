/** Selecting runs in a list, and retrying, rerunning or cancelling them. */
import { confirmed, newKey } from "../requests.js";
import { toast } from "../toast.js";
import { callApi, filters, runs } from "./list_api.js";
import { reload } from "./search.js";

const AT_ONCE = 100;
const KEPT = "Finished steps are kept, so no write is repeated.";
const ACTIONS = {
  retry: {
    done: "Retried",
    ask: (runs) => `Retry ${runs}? ${KEPT}`,
    none: "There is nothing to retry.",
    only: "Only failed live runs are retried, unless the list is filtered to cancelled runs, partial successes or tests.",
  },
  rerun: {
    done: "Reran",
    ask: (runs) => `Rerun ${runs}? Each starts afresh with the same payload, so its writes happen again.`,
    none: "There is nothing to rerun.",
    only: "Tests are rerun only when the list is filtered to tests.",
  },
  cancel: {
    done: "Cancelled",
    ask: (runs) => `Cancel ${runs}? What they have already done stays done.`,
    none: "There is nothing to cancel.",
    only: "Only open runs can be cancelled.",
  },
};
ACTIONS.retry_current = { ...ACTIONS.retry, ask: (runs) => `Retry ${runs} on the current version? ${KEPT}` };

const REASONS = {
  outcome_unknown: "a write needs attention first",
  already_used: "the parent has gone on without the child",
  parent_selected: "the parent is selected too, and its rerun starts a new child",
  write_withheld: "a write is unresolved or was not to be sent. Rerun such a run from its own page",
};

/** One sentence for each reason for which runs are refused. */
function leftOut(refused, verb) {
  const codes = [...new Set(refused.map(({ code }) => code))];
  const sentences = codes.map((code) => {
    const same = refused.filter((each) => each.code === code);
    return `${runs(same.length)} ${verb}${code in REASONS ? `: ${REASONS[code]}.` : `. ${same[0].message}`}`;
  });
  return sentences.join(" ");
}

const list = document.getElementById("runs");
const bar = document.getElementById("selection");
const part = (name) => bar.querySelector(`[data-${name}]`);
const boxes = () => [...list.querySelectorAll("[name=ids]")];
const chosen = () => boxes().filter((box) => box.checked).map((box) => box.value);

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

/** The server acts on a run once for each key. A key lasts until its action is known to have ended. */
let key = newKey();
const send = (body) => callApi("/bulk", { method: "POST", body: JSON.stringify(body) }, { "idempotency-key": key });

/**
 * The filter goes with ticked runs too: it says whether cancelled runs and tests are meant.
 * Runs that arrived after the list was last drawn are not part of "all".
 */
function selection(action) {
  const filter = { until: list.dataset.now, ...filters() };
  if (everything) return { filter };
  const { status, trigger, test } = filter;
  return { ids: chosen(), filter: { status: action.startsWith("retry") ? status : "", trigger, test } };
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
    key = newKey();
  } catch (error) {
    fault = error.message;
  }
  if (refused.length) fault += ` ${leftOut(refused, "refused")}`;
  toast(`${ACTIONS[action].done} ${done < total ? `${done} of ` : ""}${runs(total)}. ${fault}`.trim(), fault ? "danger" : "ok");
  setWorking(false);
  selectNone();
  await reload();
}

async function act(action) {
  const wanted = selection(action);
  const { remaining, refused, parents_to_retry: parents } = await send({ action, ...wanted, dry_run: true });
  const { ask, none, only } = ACTIONS[action];
  const others = wanted.ids ? wanted.ids.length - remaining.length - refused.length : 0;
  const stayStopped = parents && `${runs(parents.length)} that waited for these will stay stopped. Retry the parents next.`;
  const why = [(others || !wanted.ids) && only, leftOut(refused, "will be left out"), stayStopped];
  const notes = why.filter(Boolean).join(" ");
  if (!remaining.length) return toast(`${none} ${notes}`, "danger");
  const label = { cancel: "Cancel the runs", rerun: "Rerun" }[action] ?? "Retry";
  const question = `${ask(runs(remaining.length))} ${others ? `${runs(others)} will be left out. ` : ""}${notes.replaceAll("? ", ". ")}`;
  if (await confirmed(question.trim(), label, action === "cancel")) await work(action, remaining);
}

/** From the click until the action has ended or been declined, further clicks do nothing. */
let acting = false;
async function actOnce(action) {
  if (acting) return;
  acting = true;
  await act(action).catch((error) => toast(error.message, "danger"));
  acting = false;
}

list.addEventListener("change", ({ target }) => (target.matches("[data-select-page]") ? select(target.checked) : show()));
bar?.addEventListener("click", ({ target }) => {
  const { action, selectAll, selectNone: none, stop } = target.closest("button")?.dataset ?? {};
  if (action) actOnce(action);
  if (selectAll !== undefined) select(true, true);
  if (none !== undefined) selectNone();
  if (stop !== undefined) working = false;
});
addEventListener("beforeunload", (event) => working && event.preventDefault());
addEventListener("pageshow", show);
list.addEventListener("runs-found", show);
