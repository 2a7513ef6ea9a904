// The draft as YAML. What is typed here belongs to the draft at once, even if it cannot be read.

import { confirmDialog } from "../../js/requests.js";
import { ApiError, DOCUMENTS, post } from "../api.js";
import { loadEditor } from "../codemirror.js";
import { same, stringify } from "../json.js";

export class YamlView {
  #loading;
  /** The flow that the text meant when it was last written or read. */
  #shown;

  constructor(draft, element) {
    Object.assign(this, { draft, element, fault: element.querySelector(".notice") });
    draft.on("read", ({ document }) => (this.#shown = document));
    draft.on("change yaml", () => element.hidden || this.#refresh());
  }

  /** Fetches the editor. A module that failed to load is never fetched again, so it asks first. */
  async load() {
    if (!this.#loading) await post(`${DOCUMENTS}/convert`, "{}");
    this.#loading ??= loadEditor("yaml").catch(() => {
      throw new ApiError("The YAML editor did not load. Reload the page.", 0);
    });
    this.create = await this.#loading;
  }

  async open() {
    this.element.hidden = false;
    this.editor ??= this.#start();
    if (!this.draft.unread) this.#write("", undefined);
    await this.#refresh();
    this.editor.focus();
  }

  /** Gives whether it closed: the person may choose to stay with text that is not read yet. */
  async close() {
    const { draft } = this;
    const away = await draft.readYaml().catch((refusal) => refusal.message);
    if (draft.unread) {
      const cause = draft.unread.fault ? "It cannot be read." : away;
      const question = `Leave the YAML? ${cause} Your last edits to it are set aside; Undo brings them back.`;
      if (!(await confirmDialog(question, "Leave", true))) return false;
      draft.setYamlAside();
    }
    return (this.element.hidden = true);
  }

  #start() {
    const extraKeys = {
      Tab: "indentMore",
      "Shift-Tab": "indentLess",
      Esc: () => document.querySelector("[data-view=yaml]").focus(),
    };
    const editor = this.create(this.element, {
      mode: "yaml",
      lineNumbers: true,
      lineWrapping: true,
      extraKeys,
      screenReaderLabel: "The flow as YAML",
    });
    editor.on("change", (_, { origin }) => origin === "setValue" || this.draft.type(editor.getValue(), this.#shown));
    return editor;
  }

  /** With the server away, the draft shows as JSON, which is YAML too. */
  async #refresh() {
    const { flow, unread } = this.draft;
    this.fault.textContent = unread?.fault ? `Not saved. ${unread.fault}` : "";
    this.fault.hidden = !unread?.fault;
    if (unread) return this.#write(unread.text, unread.over);
    if (same(flow, this.#shown)) return;
    const text = await post(`${DOCUMENTS}/convert`, flow).then(
      (made) => made.get("yaml"),
      () => stringify(flow, "  "),
    );
    if (flow === this.draft.flow && !this.draft.unread) this.#write(text, flow);
  }

  #write(text, flow) {
    const { editor } = this;
    this.#shown = flow;
    editor.setOption("readOnly", !flow || !this.draft.editable);
    if (text === editor.getValue()) return;
    const [cursor, { left, top }] = [editor.getCursor(), editor.getScrollInfo()];
    editor.setValue(text);
    editor.clearHistory();
    editor.refresh();
    editor.setCursor(cursor);
    editor.scrollTo(left, top);
  }
}
