/**
 * The builder's unsaved work in the browser's storage. It goes when its member signs out, and when
 * its flow is found to be gone.
 */
import { confirmDialog } from "./requests.js";

const { person } = document.body.dataset;
export const prefixOf = (member) => `headrace.unsaved.${member}.`;

/** The keys whose work was thrown away. A tab that is still open must not store it again. */
export const discarded = new Set();
addEventListener("storage", ({ key, newValue }) => newValue === null && discarded.add(key));

export const keysFrom = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));

export function discard(key) {
  discarded.add(key);
  localStorage.removeItem(key);
}

/** @returns {{key: string, name: string, builder: string}[]} With each flow's name and address. */
const ownWork = () =>
  keysFrom(prefixOf(person)).map((key) => ({ key, ...JSON.parse(localStorage.getItem(key)).about }));

async function discardIfFlowIsGone({ key, builder }) {
  const answer = await fetch(`${builder}/state`).catch(() => undefined);
  if (answer?.status === 404) discard(key);
}

async function askBeforeSigningOut(event) {
  const work = event.target.matches("[action='/sign-out']") ? ownWork() : [];
  if (!work.length) return;
  event.preventDefault();
  const question = "Sign out and lose your unsaved changes to these flows? To save them, open each in the builder first.";
  if (!(await confirmDialog(question, "Sign out", true, [...new Set(work.map(({ name }) => name))]))) return;
  for (const { key } of ownWork()) discard(key);
  event.target.requestSubmit();
}

if (person) {
  ownWork().forEach(discardIfFlowIsGone);
  document.addEventListener("submit", askBeforeSigningOut);
}
