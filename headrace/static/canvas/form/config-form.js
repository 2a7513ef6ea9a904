// <config-form schema problems>: a generated form inside an ordinary <form>. It keeps its hidden
// input's value, which is JSON, up to date.

import { el } from "../dom.js";
import { parse, stringify } from "../json.js";
import { elementFor, formOf, showProblems } from "./form.js";

class ConfigForm extends HTMLElement {
  connectedCallback() {
    if (this.querySelector(".record")) return;
    const input = this.querySelector("input[type=hidden]");
    const set = (value) => (input.value = stringify(value ?? {}));
    const options = { fixed: !this.hasAttribute("expressions") };
    this.append(
      el("div.problems"),
      formOf(JSON.parse(this.getAttribute("schema")), parse(input.value), set, options),
    );
    showProblems(this, JSON.parse(this.getAttribute("problems")));
  }

  /** Whether a dotted field is one of this form's. */
  has(field) {
    return Boolean(elementFor(this, field));
  }

  showProblems(problems) {
    showProblems(this, problems);
  }
}

customElements.define("config-form", ConfigForm);
