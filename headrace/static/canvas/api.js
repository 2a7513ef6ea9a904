// Calls the REST API as the person who is signed in, with every digit kept.

import { isObject, parse, stringify } from "./json.js";

const { tenant, solution } = document.body.dataset;
export const SOLUTION = `/solutions/${solution}`;
export const DOCUMENTS = `${SOLUTION}/documents`;

export class ApiError extends Error {
  /** `status` is 0 if the server could not be reached. `problem` is its whole answer. */
  constructor(message, status, problem = new Map()) {
    super(message);
    Object.assign(this, { status, problem, code: problem.get("code") });
  }

  /** Whether the same request may succeed later, or may even have been carried out. */
  get passing() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/** A `body` that is text is sent as it is. @returns {Promise<{value: any, revision: number}>} */
export async function call(method, path, body, revision) {
  const headers = {
    "x-headrace-tenant": tenant,
    ...(revision !== undefined && { "if-match": `"${revision}"` }),
  };
  let [response, value] = [];
  try {
    const sent = body === undefined || typeof body === "string" ? body : stringify(body);
    response = await fetch(`/api/v1${path}`, { method, headers, body: sent, cache: "no-store" });
    value = parse(await response.text());
  } catch {
    throw new ApiError("The server cannot be reached.", 0);
  }
  if (response.ok) return { value, revision: Number(response.headers.get("etag")?.match(/\d+/)) };
  throw refusalIn(response, value);
}

function refusalIn(response, value) {
  const problem = isObject(value) ? value : new Map();
  return new ApiError(problem.get("detail") ?? `The server answered ${response.status}.`, response.status, problem);
}

export const get = async (path) => (await call("GET", path)).value;
export const post = async (path, body) => (await call("POST", path, body)).value;

/** Posts, and gives the name and value of each server-sent event of the answer. */
export async function* events(path, body, signal) {
  try {
    const asked = { method: "POST", headers: { "x-headrace-tenant": tenant }, body: stringify(body), signal };
    const response = await fetch(`/api/v1${path}`, asked);
    if (!response.ok) throw refusalIn(response, parse(await response.text()));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let left = "", read; !(read = await reader.read()).done; ) {
      const blocks = (left + read.value).split("\r\n\r\n");
      left = blocks.pop();
      for (const block of blocks) {
        const [, name, value] = block.match(/^event: (\w+)\r\ndata: (.*)$/s) ?? [];
        if (name) yield [name, parse(value)];
      }
    }
  } catch (fault) {
    throw fault instanceof ApiError ? fault : new ApiError("The server cannot be reached.", 0);
  }
}

/** A part of the page, as the server renders it now. */
export async function fragment(address, body) {
  const response = await fetch(address, body && { method: "POST", body: stringify(body) }).catch(() => undefined);
  if (!response?.ok || response.redirected) throw new ApiError("The server did not answer. Try again.", 0);
  return document.createRange().createContextualFragment(await response.text());
}
