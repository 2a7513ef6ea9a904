// Calls the REST API as the person who is signed in, with every digit kept.

import { isObject, parse, stringify } from "./json.js";

const { tenant, solution } = document.body.dataset;
export const SOLUTION = `/solutions/${solution}`;
export const DOCUMENTS = `${SOLUTION}/documents`;

export class Refused extends Error {
  /** `status` is 0 if the server could not be reached. */
  constructor(message, status, code) {
    super(message);
    Object.assign(this, { status, code });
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
    throw new Refused("The server cannot be reached.", 0);
  }
  if (response.ok) return { value, revision: Number(response.headers.get("etag")?.match(/\d+/)) };
  const told = isObject(value) ? value : new Map();
  throw new Refused(
    told.get("detail") ?? `The server answered ${response.status}.`,
    response.status,
    told.get("code"),
  );
}

export const get = async (path) => (await call("GET", path)).value;
export const post = async (path, body) => (await call("POST", path, body)).value;
