// A flow's labels, with those that the Solution's flows already have to choose from.

import { get, SOLUTION } from "../api.js";
import { button, el, replace } from "../dom.js";
import { list } from "./collections.js";

export function labels(schema, value, set, context) {
  const [rows, offered] = [el("div"), el("div.row.wrap", { role: "group", "aria-label": "Labels in use" })];
  let [chosen, inUse] = [[value ?? []].flat(), []];
  const change = (made) => {
    chosen = made ?? [];
    set(made);
    showOffered();
  };
  const showRows = () => replace(rows, list(schema, chosen, change, context));
  const add = (name) => () => {
    change([...chosen.filter(Boolean), name]);
    showRows();
    (offered.querySelector("button") ?? rows.querySelector(".adder")).focus();
  };
  const showOffered = () => {
    const others = inUse.filter((name) => !chosen.includes(name));
    const buttons = others.map((name) => button(name, "plus", "small", add(name)));
    replace(offered, el("span.small.muted", {}, "In use:"), buttons);
    offered.hidden = !others.length;
  };
  showRows();
  showOffered();
  // Without the list, labels can still be typed.
  get(`${SOLUTION}/labels`).then(
    (page) => ((inUse = page.get("items").map((each) => each.get("name"))), showOffered()),
    () => {},
  );
  return el("div.stack.tight", {}, rows, offered);
}
