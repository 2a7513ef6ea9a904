// What can be done to the selection and the canvas, with the keys and the clipboard that do it.

import { toast } from "../../js/toast.js";
import { DOCUMENTS, post } from "../api.js";
import { NOTE, overlap } from "../graph/layout.js";
import { boxesOf, boxOf, pathOf, pointOf, TRIGGER } from "../graph/model.js";
import { listOr, setIn, stringify } from "../json.js";
import * as edits from "./edits.js";

const NUDGES = { ArrowUp: [0, -16], ArrowDown: [0, 16], ArrowLeft: [-16, 0], ArrowRight: [16, 0] };
const isTyping = (target) => target.closest?.("input:not([type=checkbox], [type=radio]), textarea, select");

/** Wraps `work` so that an error from the API is shown as a toast. */
export const withErrorToast =
  (work) =>
  async (...given) => {
    try {
      return await work(...given);
    } catch (refusal) {
      if (refusal.status === undefined) throw refusal;
      toast(refusal.message, "danger");
    }
  };

export class Commands {
  constructor(draft, graph, adding, panel) {
    Object.assign(this, { draft, graph, adding, panel });
  }

  get #steps() {
    return this.draft.selection.filter((id) => id !== TRIGGER);
  }

  remove = () => {
    const { draft, graph } = this;
    const before = graph.links.find(
      ({ from, to }) => this.#steps.includes(to) && !this.#steps.includes(from),
    )?.from;
    const note = typeof draft.aside === "number" && draft.aside;
    const flow =
      note === false ? edits.remove(draft.flow, this.#steps) : setIn(draft.flow, ["notes", note], undefined);
    draft.select([]);
    draft.change(flow);
    graph.cards.get(before ?? TRIGGER).button.focus({ preventScroll: true });
  };

  switchOff = () => {
    const { flow } = this.draft;
    const anyOn = this.#steps.some((id) => boxOf(flow, id).get("active") !== false);
    this.draft.change(
      this.#steps.reduce(
        (made, id) => setIn(made, [...pathOf(id), "active"], anyOn ? false : undefined),
        flow,
      ),
    );
  };

  tidy = () => {
    this.draft.change(edits.tidy(this.draft.flow));
    this.graph.fit();
  };

  addNote = () => {
    const { draft, graph } = this;
    const notes = listOr(draft.flow.get("notes"));
    const { x, y } = graph.view.visible;
    const [rect, taken] = [
      { x: x + 32, y: y + 40, ...NOTE },
      [...graph.rects.values(), ...graph.notes.map((each) => each.rect)],
    ];
    while (taken.some((other) => overlap(other, { ...rect, w: rect.w + 32 }))) rect.x -= 32;
    const note = new Map([
      ["text", ""],
      ["position", edits.pointFrom(rect.x, rect.y)],
    ]);
    draft.change(setIn(draft.flow, ["notes"], [...notes, note]));
    draft.select([], notes.length);
    graph.revealArea(rect);
    this.panel.focus();
  };

  get #copied() {
    const { flow } = this.draft;
    const steps = new Map(this.#steps.map((id) => [id, boxOf(flow, id)]));
    // Pasting takes only those that the steps read.
    const variables = /\bvars\b/.test(stringify(steps)) ? flow.get("variables") : undefined;
    return stringify({ variables, steps });
  }

  duplicate = () => this.#steps.length && this.#paste(this.#copied);

  /** The event takes JSON, which is YAML too, at once; a secure page then swaps in block YAML. */
  #copy(event) {
    const text = this.#copied;
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    post(`${DOCUMENTS}/convert`, text)
      .then((made) => navigator.clipboard.writeText(made.get("yaml")))
      .catch(() => {});
  }

  #paste = withErrorToast(async (text) => {
    const { draft, graph, adding } = this;
    if (/^\s*(\$ )?curl\s/.test(text)) {
      const read = await post(`${DOCUMENTS}/curl`, { command: text });
      adding.add(
        draft.catalogue.steps.find((kind) => kind.type === "http_request"),
        adding.usualSpot,
        read.get("config"),
      );
      return this.panel.tell(read.get("notes"));
    }
    const into = draft.flow;
    const pasted = await post(`${DOCUMENTS}/paste`, { text, into });
    if (into !== draft.flow) return this.#paste(text);
    const steps = pasted.get("steps");
    const points = [...steps.values()].map((step) => pointOf(step.get("position")));
    const placed = edits.isPlaced(draft.flow) && points.every(Boolean);
    const corner = placed && [0, 1].map((axis) => Math.min(...points.map((point) => point[axis])));
    const [x, y] = graph.view.middle;
    let { flow } = draft;
    [...steps].forEach(([id, step], index) => {
      const position = placed
        ? edits.pointFrom(x + points[index][0] - corner[0], y + points[index][1] - corner[1])
        : undefined;
      flow = setIn(flow, pathOf(id), setIn(step, ["position"], position));
    });
    for (const [name, value] of pasted.get("variables")) flow = setIn(flow, ["variables", name], value);
    for (const note of pasted.get("notes")) toast(note, "danger");
    adding.samples.forget(steps.keys());
    draft.change(flow);
    draft.select(steps.keys());
    graph.focusStep(draft.selection[0]);
  });

  #nudge([dx, dy]) {
    const { draft, graph } = this;
    const moved = [...graph.rects].map(([id, { x, y }]) => [
      id,
      draft.selection.includes(id) ? { x: x + dx, y: y + dy } : { x, y },
    ]);
    draft.change(edits.withPositions(draft.flow, moved), this);
  }

  /** A key acts on the step that has the focus, if that is not among the selected. */
  #takeFocused() {
    const id = document.activeElement.closest("[data-step]")?.dataset.step;
    if (id !== undefined && !this.draft.selection.includes(id)) this.draft.select([id]);
  }

  /** @param {Record<string, () => void>} anywhere Keys that also work while typing. */
  listen(anywhere) {
    const { draft, graph } = this;
    const onSelection = (command) => () => (this.#takeFocused(), command());
    const onPage = {
      "Ctrl+z": draft.undo,
      "Ctrl+Shift+z": draft.redo,
      "Ctrl+y": draft.redo,
      a: onSelection(this.adding.offerUsual),
      n: this.addNote,
      t: this.tidy,
      f: () => graph.fit(),
      "=": () => graph.view.zoomBy(1.25),
      "+": () => graph.view.zoomBy(1.25),
      "-": () => graph.view.zoomBy(0.8),
      "?": () => document.getElementById("shortcuts").showModal(),
    };
    const onCanvas = {
      ...onPage,
      ...Object.fromEntries(
        Object.entries(NUDGES).map(([key, by]) => [
          `Alt+${key.toLowerCase()}`,
          onSelection(() => this.#nudge(by)),
        ]),
      ),
      delete: onSelection(this.remove),
      backspace: onSelection(this.remove),
      d: onSelection(this.switchOff),
      "Ctrl+d": onSelection(this.duplicate),
      "Ctrl+a": () => draft.select(boxesOf(draft.flow).keys()),
      escape: () => draft.select([]),
    };
    const covered = () => document.querySelector("dialog[open]") || graph.hidden;
    document.addEventListener("keydown", (event) => {
      const { target } = event;
      if (event.key === "Enter" && target.matches("[data-note]"))
        return void (event.preventDefault(), target.click(), this.panel.focus());
      const control = event.ctrlKey || event.metaKey;
      const key = `${control ? "Ctrl+" : ""}${event.altKey ? "Alt+" : ""}${control && event.shiftKey ? "Shift+" : ""}${event.key?.toLowerCase()}`;
      const keys =
        isTyping(target) || covered()
          ? {}
          : graph.contains(target) || target.matches("body, #content")
            ? onCanvas
            : onPage;
      const command = (document.querySelector("dialog[open]") ? undefined : anywhere[key]) ?? keys[key];
      if (command && !event.defaultPrevented) (event.preventDefault(), command());
    });
    const onClipboard = (type, work) =>
      document.addEventListener(
        type,
        (event) => isTyping(document.activeElement) || covered() || work(event),
      );
    const copies = () => getSelection().isCollapsed && (this.#takeFocused(), this.#steps.length);
    onClipboard("copy", (event) => copies() && this.#copy(event));
    onClipboard("cut", (event) => copies() && (this.#copy(event), this.remove()));
    onClipboard("paste", (event) => this.#paste(event.clipboardData.getData("text/plain")));
  }
}
