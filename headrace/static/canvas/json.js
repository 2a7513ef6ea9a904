// JSON that survives editing: an object is a Map (key order), a number keeps its digits.
// Values are shared, by the undo history among others, so nothing changes one in place.

/** @typedef {null | boolean | string | Num | Json[] | Map<string, Json>} Json */
/** @typedef {(string | number)[]} Path */

export class Num {
  /** @param {string | number} text */
  constructor(text) {
    this.text = String(text);
  }
  toString() {
    return this.text;
  }
}

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export const isObject = (value) => value instanceof Map;
export const isNumeral = (text) => NUMBER.test(text);
export const objectOr = (value) => (isObject(value) ? value : new Map());
export const listOr = (value) => (Array.isArray(value) ? value : []);
export const textOr = (value) => (typeof value === "string" || value instanceof Num ? String(value) : "");

/** Tags every string and number, so that JSON.parse neither rounds nor reorders. @returns {Json} */
export function parse(text) {
  const tag = (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`);
  return untag(JSON.parse(text.replace(TOKEN, tag)));
}

function untag(value) {
  if (typeof value === "string") {
    if (value[0] === "s") return value.slice(1);
    if (!isNumeral(value.slice(1))) throw new SyntaxError(`${value.slice(1)} is not a number`);
    return new Num(value.slice(1));
  }
  if (Array.isArray(value)) return value.map(untag);
  if (value === null || typeof value !== "object") return value;
  return new Map(Object.entries(value).map(([key, item]) => [key.slice(1), untag(item)]));
}

/** Takes plain objects and numbers too. With `indent`, a member a line. */
export function stringify(value, indent = "", margin = "\n") {
  if (value instanceof Num) return value.text;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const [inner, outer] = indent ? [margin + indent, margin] : ["", ""];
  const write = (item) => stringify(item, indent, inner);
  const wrap = (open, parts, close) =>
    open + (parts.length ? inner + parts.join(`,${inner}`) + outer : "") + close;
  if (Array.isArray(value)) return wrap("[", value.map(write), "]");
  const members = [...(isObject(value) ? value : Object.entries(value))].filter(
    ([, item]) => item !== undefined,
  );
  return wrap(
    "{",
    members.map(([key, item]) => `${JSON.stringify(key)}:${indent && " "}${write(item)}`),
    "}",
  );
}

/** For the server's own answers, which hold no user's numbers or keys: ordinary objects. */
export const plain = (value) => JSON.parse(stringify(value));

/** Digit for digit and in the same order. Parts that two values share are not looked into. */
export function same(a, b) {
  if (a === b) return true;
  if (a instanceof Num) return b instanceof Num && a.text === b.text;
  if (isObject(a)) return isObject(b) && same([...a], [...b]);
  return (
    Array.isArray(a) &&
    Array.isArray(b) &&
    a.length === b.length &&
    a.every((item, index) => same(item, b[index]))
  );
}

/** @param {Path} path */
export function getIn(value, path) {
  return path.reduce(
    (at, key) => (isObject(at) ? at.get(key) : Array.isArray(at) ? at[key] : undefined),
    value,
  );
}

/** A copy with `item` at `path`; undefined removes what is there. @param {Path} path */
export function setIn(value, [key, ...deeper], item) {
  if (key === undefined) return item;
  const made = setIn(getIn(value, [key]), deeper, item);
  if (typeof key === "number") return listOr(value).toSpliced(key, 1, ...(made === undefined ? [] : [made]));
  const copy = new Map(objectOr(value));
  if (made === undefined) copy.delete(key);
  else copy.set(key, made);
  return copy;
}

/** A copy in which a key has another name and the same place. */
export const renameKey = (object, from, to) =>
  new Map([...object].map(([key, item]) => [key === from ? to : key, item]));
