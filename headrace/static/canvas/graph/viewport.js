// Pans and zooms a world inside a frame.

import { drag } from "../dom.js";

const [LEAST, MOST] = [0.05, 2];
const MARGIN = 40;

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  /** Whether the person has chosen this view, so that it should not be fitted again. */
  chosen = false;

  constructor(frame, world) {
    Object.assign(this, { frame, world });
  }

  set(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    this.world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.frame.dispatchEvent(new Event("view-change"));
  }

  panBy(dx, dy) {
    this.chosen = true;
    this.set(this.x + dx, this.y + dy);
  }

  /** Pans with the pointer that was just pressed. */
  follow(press, end) {
    const { x, y } = this;
    drag(press, (_, dx, dy) => this.panBy(x + dx - this.x, y + dy - this.y), end);
  }

  /** Zooms about the pointer of `event`, or else the middle. */
  zoomBy(factor, event) {
    const [px, py] = event ? this.pointAt(event) : this.middle;
    const scale = Math.min(MOST, Math.max(LEAST, this.scale * factor));
    this.chosen = true;
    this.set(this.x + px * (this.scale - scale), this.y + py * (this.scale - scale), scale);
  }

  /** The world's point under a pointer. */
  pointAt({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return [(clientX - left - this.x) / this.scale, (clientY - top - this.y) / this.scale];
  }

  /** The part of the world that shows. */
  get visible() {
    const { x, y, scale, frame } = this;
    return { x: -x / scale, y: -y / scale, w: frame.clientWidth / scale, h: frame.clientHeight / scale };
  }

  get middle() {
    const { x, y, w, h } = this.visible;
    return [x + w / 2, y + h / 2];
  }

  centre([x, y], scale = this.scale) {
    this.set(this.frame.clientWidth / 2 - x * scale, this.frame.clientHeight / 2 - y * scale, scale);
  }

  /** Shows all of `area`; or, if that takes a scale below `least`, the part from `start` down. */
  fit(area, least = 0, start = area) {
    const { clientWidth: w, clientHeight: h } = this.frame;
    if (!w || !h) return;
    const margin = Math.min(MARGIN, h / 12, this.frame.hasAttribute("editable") ? MARGIN : w / 24);
    const [across, down] = [(w - 2 * margin) / area.w, (h - 2 * margin) / area.h];
    const scale = Math.max(LEAST, least, Math.min(1, across, down));
    const shown = scale > across ? start : area;
    const top = scale > down ? start.y : least && this.frame.hasAttribute("editable") ? area.y : undefined;
    const y = top === undefined ? area.y + area.h / 2 : top + (h / 2 - margin) / scale;
    this.centre([shown.x + shown.w / 2, y], scale);
  }

  /** Pans as little as will bring a rect into view. */
  reveal(rect) {
    const view = this.visible;
    const margin = (MARGIN - 8) / this.scale;
    const short = (at, size) => {
      const [before, after] = [
        rect[at] - margin - view[at],
        rect[at] + rect[size] + margin - view[at] - view[size],
      ];
      return before < 0 && after > 0 ? (before + after) / 2 : Math.min(before, 0) + Math.max(after, 0);
    };
    const [dx, dy] = [short("x", "w"), short("y", "h")];
    if (dx || dy) this.panBy(-dx * this.scale, -dy * this.scale);
  }
}
