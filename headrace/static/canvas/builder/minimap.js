// The whole flow in small, while not all of it is in view. Press or drag on it to go there.

import { drag, replace, svg } from "../dom.js";

export function addMinimap(graph) {
  const [cards, window] = [svg("g"), svg("rect", { class: "minimap-view", rx: 8 })];
  const map = svg("svg", { class: "minimap", "aria-hidden": "true" }, cards, window);
  let area;
  const follow = () => {
    const { x, y, w, h } = graph.view.visible;
    for (const [name, value] of Object.entries({ x, y, width: w, height: h }))
      window.setAttribute(name, value);
    map.classList.toggle(
      "idle",
      x <= area.x && y <= area.y && x + w >= area.x + area.w && y + h >= area.y + area.h,
    );
  };
  const draw = () => {
    area = graph.bounds;
    map.setAttribute("viewBox", [area.x - 40, area.y - 40, area.w + 80, area.h + 80].join(" "));
    replace(
      cards,
      svg("path", {
        d: [...graph.rects.values()].map(({ x, y, w, h }) => `M${x},${y}h${w}v${h}h${-w}z`).join(""),
      }),
    );
    follow();
  };
  const go = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
    graph.view.chosen = true;
    graph.view.centre([x, y]);
  };
  map.addEventListener("pointerdown", (press) => (go(press), drag(press, go)));
  graph.addEventListener("drawn", draw);
  graph.addEventListener("view-change", follow);
  graph.append(map);
  draw();
}
