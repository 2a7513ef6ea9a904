// While the builder is in view: shows who else has it open, and takes up what they save.

import { post } from "../api.js";
import { el, icon, replace } from "../dom.js";
import { plain } from "../json.js";

const EVERY_MS = 3000;

/** Gives the function that asks now. */
export function watchOthers(draft, saver, place) {
  const refresh = async () => {
    const { others, revision, edited_by: author } = plain(await post(`${draft.api}/presence`, saver.sender));
    const title = others.length ? `Also here: ${others.join(", ")}` : "";
    if (title !== place.title) replace(place, icon("users"), el("span.truncate", {}, title));
    Object.assign(place, { title, hidden: !title });
    await saver.catchUp(revision, author);
  };
  // If the server is away, the next save says so.
  const onRefusal = (refusal) => {
    place.hidden = true;
    if (refusal.status === 404) saver.showFlowIsGone(refusal);
  };
  const quietly = () => document.hidden || refresh().catch(onRefusal);
  const repeat = async () => (await quietly(), setTimeout(repeat, EVERY_MS));
  document.addEventListener("visibilitychange", quietly);
  repeat();
  return refresh;
}
