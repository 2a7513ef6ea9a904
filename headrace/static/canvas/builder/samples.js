// The data that the draft is tried on: a run, a typed payload and pinned outputs. The last two
// stay in this browser and are no part of the flow. Fires `change`.

import { DOCUMENTS, post } from "../api.js";
import { boxesOf, TRIGGER } from "../graph/model.js";
import { getIn, objectOr, parse, setIn, stringify } from "../json.js";

/** 0.1.0 kept pins by the builder's address. Without them, a test would really write. */
function adoptFromFirstRelease(key) {
  const oldKey = `headrace:samples:${location.pathname}`;
  const stored = localStorage.getItem(oldKey);
  localStorage.removeItem(oldKey);
  if (stored && !localStorage.getItem(key)) localStorage.setItem(key, stored);
}

export class Samples extends EventTarget {
  /** For a step whose last result is not in `run`: that run, and the step's id there. */
  results = new Map();
  #asked = {};

  /** With `chosen`, the run's own payload counts, not one typed earlier. */
  constructor(draft, { run, member, id }, chosen) {
    super();
    this.key = `headrace.samples.${member}.${id}`;
    adoptFromFirstRelease(this.key);
    const kept = objectOr(parse(localStorage.getItem(this.key) ?? "{}"));
    Object.assign(this, {
      draft,
      run,
      payload: chosen ? undefined : kept.get("payload"),
      pins: objectOr(kept.get("pins")),
    });
    draft.on("renamed", ({ renamed }) => renamed.size && this.renamed(renamed));
  }

  update(changes) {
    Object.assign(this, changes);
    this.#asked = {};
    try {
      localStorage.setItem(this.key, stringify({ payload: this.payload, pins: this.pins }));
    } catch {
      // Past the browser's quota they last until the page is left.
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Undefined takes the pin away. */
  pin(id, output) {
    this.update({ pins: setIn(this.pins, [id], output) });
  }

  /** The old id keeps its pin too, in case the renaming is undone. */
  renamed(ids) {
    let { pins, results } = this;
    for (const [old, id] of ids) {
      pins = setIn(pins, [id], this.pins.get(old));
      results = setIn(results, [id], this.results.get(old) ?? (this.run ? [this.run, old] : undefined));
      for (const [other, output] of pins)
        if (this.draft.kindOf(other)?.type === "join" && getIn(output, [old]) !== undefined)
          pins = setIn(pins, [other, id], output.get(old));
    }
    this.update({ pins, results });
  }

  /** New steps do not inherit the pins of deleted ones that had their ids. */
  forget(ids) {
    for (const id of ids) if (this.pins.has(id)) this.pin(id, undefined);
  }

  /** The body of a request about one step, or about the whole draft. */
  trial(step) {
    const boxes = boxesOf(this.draft.flow);
    const { run, payload, results } = this;
    return {
      document: this.draft.flow,
      step,
      run,
      payload,
      results,
      mocks: new Map([...this.pins].filter(([id]) => boxes.has(id))),
    };
  }

  /** What a step can read (`sources`), its own last `result`, and the payload's `fieldsRead`. */
  of(step) {
    // Typing in a step changes nothing that it can read, except the list that it goes over.
    const bearing = ([id, box]) => [
      id,
      id === step && id !== TRIGGER ? (getIn(box, ["config", "over"]) ?? null) : box,
    ];
    const key = stringify([
      step,
      [...boxesOf(this.draft.flow)].map(bearing),
      this.draft.flow.get("variables") ?? null,
    ]);
    if (this.#asked.key !== key) {
      const answer = post(`${DOCUMENTS}/sample`, this.trial(step)).then((found) => ({
        sources: found.get("sources").map(Object.fromEntries),
        fieldsRead: found.get("fields_read"),
        result: found.get("result") && Object.fromEntries(found.get("result")),
      }));
      answer.catch(() => (this.#asked = {}));
      this.#asked = { key, answer };
    }
    return this.#asked.answer;
  }

  /** A field's `value`, its `error`, or the source that it `needs` data from. */
  async preview(step, text, mode) {
    return Object.fromEntries(await post(`${DOCUMENTS}/preview`, { ...this.trial(step), text, mode }));
  }
}
