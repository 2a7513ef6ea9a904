// The draft as YAML. Text that cannot be read stays here and leaves the draft as it was.

import { confirmDialog } from "../../js/requests.js";
import { DOCUMENTS, post } from "../api.js";
import { loadEditor } from "../codemirror.js";
import { debounce } from "../dom.js";

export class YamlView {
  #editor;
  #unread = false;

  constructor(draft, element) {
    Object.assign(this, { draft, element, fault: element.querySelector(".notice") });
    draft.on("change", ({ origin }) => origin === this || element.hidden || this.#load());
    addEventListener("beforeunload", (event) => this.#unread && event.preventDefault());
  }

  async open() {
    this.element.hidden = false;
    await (this.#editor ??= loadEditor("yaml").then((create) => this.#start(create)));
    await this.#load();
    this.editor.focus();
  }

  /** Gives whether it closed: the person may choose to mend the text first. */
  async close() {
    if (
      !(await this.read()) &&
      !(await confirmDialog(
        "Leave the YAML? It cannot be read, so your last edits to it would be lost.",
        "Leave",
        true,
      ))
    )
      return false;
    this.#tell();
    this.#unread = false;
    return (this.element.hidden = true);
  }

  #start(create) {
    const extraKeys = {
      Tab: "indentMore",
      "Shift-Tab": "indentLess",
      Esc: () => document.querySelector("[data-view=yaml]").focus(),
    };
    this.editor = create(this.element, {
      mode: "yaml",
      lineNumbers: true,
      lineWrapping: true,
      extraKeys,
      readOnly: !this.draft.editable,
      screenReaderLabel: "The flow as YAML",
    });
    const soon = debounce(() => this.read(), 300);
    this.editor.on("change", (_, { origin }) => origin !== "setValue" && ((this.#unread = true), soon()));
  }

  async #load() {
    this.editor.setValue((await post(`${DOCUMENTS}/convert`, this.draft.flow)).get("yaml"));
    this.editor.clearHistory();
    this.editor.refresh();
  }

  /** Takes what was typed into the draft, and gives whether it could. */
  async read() {
    while (this.#unread) {
      const text = this.editor.getValue();
      try {
        const read = await post(`${DOCUMENTS}/convert`, text);
        if (text !== this.editor.getValue()) continue;
        this.#unread = false;
        this.#tell();
        this.draft.change(read.get("document"), this);
      } catch (refusal) {
        if (text !== this.editor.getValue()) continue;
        this.#tell(`Not saved. ${refusal.message}`);
        return false;
      }
    }
    return true;
  }

  #tell(message = "") {
    this.fault.textContent = message;
    this.fault.hidden = !message;
  }
}
