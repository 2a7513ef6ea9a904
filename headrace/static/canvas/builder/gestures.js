// What the pointer does on the canvas: select, move, connect, pan.

import { drag, el, place, svg, tool } from "../dom.js";
import { overlap, route } from "../graph/layout.js";
import { TRIGGER } from "../graph/model.js";
import { setIn } from "../json.js";
import { connect, disconnect, pointFrom, withPositions } from "./edits.js";

const SNAP = 7;

export class Gestures {
  constructor(draft, graph, adding) {
    Object.assign(this, { draft, graph, adding });
    graph.addEventListener("pointerdown", (press) => this.#press(press));
    graph.addEventListener("click", ({ target }) => {
      const [outlet, note] = [target.closest(".outlet"), target.closest("[data-note]")];
      if (note) draft.select([], Number(note.dataset.note));
      if (!outlet) return;
      const { left, bottom } = outlet.getBoundingClientRect();
      adding.offer(this.#spotOf(outlet), left - 24, bottom + 12);
    });
    graph.addEventListener(
      "dblclick",
      (event) =>
        event.target === graph &&
        adding.offer({ at: graph.view.pointAt(event) }, event.clientX, event.clientY),
    );
    this.#lineTools();
  }

  #spotOf = (outlet) => ({ from: outlet.closest("[data-step]").dataset.step, outlet: outlet.dataset.outlet });

  #press(press) {
    const { target } = press;
    const { draft, graph } = this;
    if (press.button === 1) return graph.view.follow(press);
    if (press.button || target.closest(".graph-controls, .line-tools, .minimap")) return;
    if (target.closest(".outlet")) return this.#connect(press, this.#spotOf(target.closest(".outlet")));
    if (target.closest("[data-step]")) return this.#move(press, target.closest("[data-step]").dataset.step);
    if (target.closest("[data-note]"))
      return this.#moveNote(press, Number(target.closest("[data-note]").dataset.note));
    if (press.shiftKey || press.ctrlKey || press.metaKey) return this.#lasso(press);
    graph.view.follow(press, (_, moved) => moved || target !== graph || draft.select([]));
  }

  #move(press, id) {
    const { draft, graph } = this;
    const moved = new Set(draft.selection.includes(id) ? draft.selection : [id]);
    const starts = new Map([...moved].map((each) => [each, { ...graph.rects.get(each) }]));
    const others = [...graph.rects].filter(([each]) => !moved.has(each)).map(([, rect]) => rect);
    /** How far to go so as to line up with another step, if one is that near. */
    const lined = (by, edge) =>
      others.map((rect) => edge(rect) - edge(starts.get(id))).find((gap) => Math.abs(gap - by) < SNAP) ?? by;
    const move = (_, dx, dy) => {
      const [x, y] = [
        lined(dx / graph.view.scale, (rect) => rect.x + rect.w / 2),
        lined(dy / graph.view.scale, (rect) => rect.y),
      ];
      for (const [each, start] of starts) graph.rects.set(each, { ...start, x: start.x + x, y: start.y + y });
      graph.view.chosen = true;
      graph.redraw(moved);
    };
    drag(press, move, (_, went) => went && draft.change(withPositions(draft.flow, graph.rects)));
  }

  #moveNote(press, index) {
    const { draft, graph } = this;
    const { element, rect } = graph.notes[index];
    const sizing = press.target.matches(".note-grip");
    let now = rect;
    const move = (_, ...by) => {
      const [dx, dy] = by.map((part) => part / graph.view.scale);
      now = {
        ...rect,
        ...(sizing
          ? { w: Math.max(100, rect.w + dx), h: Math.max(44, rect.h + dy) }
          : { x: rect.x + dx, y: rect.y + dy }),
      };
      place(element, now);
    };
    const edit = () =>
      sizing
        ? [["notes", index, "size"], pointFrom(now.w, now.h)]
        : [["notes", index, "position"], pointFrom(now.x, now.y)];
    drag(press, move, (_, went) => went && draft.change(setIn(draft.flow, ...edit())));
  }

  #connect(press, spot) {
    const { draft, graph } = this;
    const { left, width, bottom } = press.target.closest(".outlet").getBoundingClientRect();
    const start = graph.view.pointAt({ clientX: left + width / 2, clientY: bottom });
    const line = svg("path", { class: "line drawing" });
    let aimed;
    const move = (event) => {
      graph.layers.lines.append(line);
      line.setAttribute("d", route(start, graph.view.pointAt(event)).d);
      aimed?.classList.remove("aimed");
      aimed = document.elementFromPoint(event.clientX, event.clientY)?.closest("[data-step]");
      if (![TRIGGER, spot.from].includes(aimed?.dataset.step)) aimed?.classList.add("aimed");
    };
    drag(press, move, (event, went) => {
      line.remove();
      if (aimed?.classList.contains("aimed"))
        draft.change(connect(draft.flow, { ...spot, to: aimed.dataset.step }));
      else if (went && event.target === graph)
        setTimeout(() =>
          this.adding.offer({ ...spot, at: graph.view.pointAt(event) }, event.clientX, event.clientY),
        );
      aimed?.classList.remove("aimed");
    });
  }

  #lasso(press) {
    const { draft, graph } = this;
    const [[x1, y1], band] = [graph.view.pointAt(press), el("div.lasso")];
    let caught = draft.selection;
    const move = (event) => {
      const [x2, y2] = graph.view.pointAt(event);
      const area = { x: Math.min(x1, x2), y: Math.min(y1, y2), w: Math.abs(x2 - x1), h: Math.abs(y2 - y1) };
      place(graph.world.appendChild(band), area);
      graph.selected = caught = [...graph.rects].filter(([, rect]) => overlap(rect, area)).map(([id]) => id);
    };
    drag(press, move, () => (band.remove(), draft.select(caught)));
  }

  /** The buttons that show on the connection under the pointer. */
  #lineTools() {
    const { draft, graph } = this;
    let line;
    const show = (hovered) => {
      line?.element.classList.remove("aimed");
      tools.hidden = !(line = hovered);
      if (!line) return;
      line.element.classList.add("aimed");
      tools.style.transform = `translate(${line.middle[0]}px, ${line.middle[1]}px)`;
    };
    const insert = tool("plus", "Insert a step here", ({ clientX, clientY }) =>
      this.adding.offer(line.link, clientX - 24, clientY + 16),
    );
    const cut = tool("trash-2", "Remove this connection", () =>
      draft.change(disconnect(draft.flow, line.link)),
    );
    const tools = graph.world.appendChild(el("div.line-tools", { hidden: true }, insert, cut));
    graph.addEventListener("pointerover", ({ target, buttons, pointerType }) => {
      if ((buttons && pointerType === "mouse") || tools.contains(target)) return;
      show(graph.lines.get(target.closest("[data-link]")?.dataset.link));
    });
    graph.addEventListener("drawn", () => show());
  }
}
