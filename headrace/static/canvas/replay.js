/** `<replay-report>` replays the draft while it is on the page. Publishing does not wait for it. */
import { fragment } from "./api.js";
import { button, el, replace } from "./dom.js";

customElements.define(
  "replay-report",
  class extends HTMLElement {
    connectedCallback() {
      this.onchange = this.#load;
      this.#load();
    }

    #load = async () => {
      const [choice, place] = ["select", "[data-report]"].map((part) => this.querySelector(part));
      const last = choice.value;
      replace(place, el("p.muted", {}, "Replaying…"));
      const report = await fragment(`${this.dataset.replay}?last=${last}`).catch(() =>
        el("p.row", {}, "The replay failed.", button("Try again", null, "small", this.#load)),
      );
      if (choice.value === last) replace(place, report);
    };
  },
);
