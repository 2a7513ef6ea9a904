// Loads the vendored CodeMirror when a page first needs it.

import { el } from "./dom.js";

const vendored = (file) => new URL(`../vendor/codemirror/${file}`, import.meta.url).href;
let styled;

/** Gives the function that makes an editor. `language` names a vendored mode's file. */
export async function loadEditor(language) {
  styled ??= new Promise((onload) =>
    document.head.prepend(el("link", { rel: "stylesheet", href: vendored("codemirror.css"), onload })),
  );
  await import(vendored("codemirror.js"));
  await Promise.all([import(vendored(`${language}.js`)), styled]);
  return globalThis.CodeMirror;
}
