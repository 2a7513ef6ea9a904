// Reads the JSON Schema of a declaration.

import { words } from "../dom.js";

const ABBREVIATIONS = /\b(url|http|sql|html|id|jsonl?|csv|xlsx|xml|yaml|ai|api|tls)\b/gi;
/** Names that the rules would misspell, or leave unclear. */
const NAMES = new Map([
  ["github", "GitHub"],
  ["openai", "OpenAI"],
  ["bigint", "Big integer"],
  ["jsonb", "JSON"],
  ["timestamptz", "Timestamp with time zone"],
  ["multiselect", "Multi-select"],
  ["textarea", "Long text"],
]);

/** Without its `$ref` and its choice of null; `nullable` tells of the latter. */
export function resolved(schema, definitions) {
  if (typeof schema !== "object") return {};
  const { $ref, anyOf, oneOf, ...own } = schema;
  if ($ref) return { ...resolved(definitions[$ref.split("/").pop()], definitions), title: undefined, ...own };
  if (!anyOf && !oneOf) return schema;
  const options = (anyOf ?? oneOf).map((option) => resolved(option, definitions));
  const real = options.filter((option) => option.type !== "null");
  const nullable = real.length < options.length;
  if (real.length === 1) return { ...real[0], ...own, nullable };
  if (real.every((option) => option.properties)) return { ...own, nullable, type: "object", variants: real };
  if (real.every((option) => option.enum || "const" in option))
    return { ...own, nullable, enum: real.flatMap(choicesOf) };
  return { ...own, nullable };
}

export const choicesOf = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : undefined);

/** The schema of the values of an object whose keys are free. */
export const memberOf = (schema) =>
  Object.values(schema.patternProperties ?? {})[0] ?? schema.additionalProperties ?? {};

/** A title that was declared, or else one made from the key. */
export function labelOf(key, { title }) {
  if (title && title.toLowerCase() !== key.replaceAll("_", " ")) return title;
  if (NAMES.has(key)) return NAMES.get(key);
  const label = words(key.replace(/_ms$/, " (ms)"));
  return label.replace(ABBREVIATIONS, (word) => word.toUpperCase()).replace(/^oauth2/i, "OAuth 2");
}
