// Puts together two people's changes to one draft.

import { nextOf } from "../graph/model.js";
import { isObject, listOr, objectOr, same, stringify } from "../json.js";
import { shortNext } from "./edits.js";

/** @typedef {{path: string[], mine: any, theirs: any}} Clash */

/** Their items, without those that I took out, and with those that I put in. */
function mergeItems(base, mine, theirs) {
  const [was, my, their] = [base, mine, theirs].map(
    (items) => new Set(listOr(items).map((item) => stringify(item))),
  );
  const kept = listOr(theirs).filter((item) => my.has(stringify(item)) || !was.has(stringify(item)));
  return [
    ...kept,
    ...listOr(mine).filter((item) => !was.has(stringify(item)) && !their.has(stringify(item))),
  ];
}

function mergeNext(...sides) {
  const [base, mine, theirs] = sides.map((next) => nextOf(new Map([["next", next]])));
  const outlets = new Set([...theirs.keys(), ...mine.keys()]);
  return shortNext(
    new Map(
      [...outlets].map((outlet) => [
        outlet,
        mergeItems(base.get(outlet), mine.get(outlet), theirs.get(outlet)),
      ]),
    ),
  );
}

/** @param {(clash: Clash) => any} settle Gives the value for a place that both changed. */
export function merge(base, mine, theirs, settle, path = []) {
  if (same(mine, theirs) || same(base, mine)) return theirs;
  if (same(base, theirs)) return mine;
  const ofBox = path.length === { trigger: 2, steps: 3 }[path[0]] && path.at(-1);
  if (ofBox === "next") return mergeNext(base, mine, theirs);
  if (ofBox === "position") return mine;
  if (String(path) === "notes") return mergeItems(base, mine, theirs);
  if (!isObject(mine) || !isObject(theirs)) return settle({ path, mine, theirs });
  const keys = [...new Set([...theirs.keys(), ...mine.keys()])];
  const merged = keys.map((key) => [
    key,
    merge(objectOr(base).get(key), mine.get(key), theirs.get(key), settle, [...path, key]),
  ]);
  return new Map(merged.filter(([, value]) => value !== undefined));
}
