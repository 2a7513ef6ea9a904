"""Says why a value does not fit a schema, in JSON's terms and without repeating the value."""

from typing import Any

from headrace.base import data

_SENTENCES = {
    None: "This is not allowed.",
    "required": "This is required.",
    "additionalProperties": "This key is not allowed.",
    "enum": "This must be one of {}.",
    "const": "This must be {}.",
    "pattern": "This must match the pattern {}.",
    "format": "This must have the format {}.",
    "minimum": "This must be at least {}.",
    "maximum": "This must be at most {}.",
    "exclusiveMinimum": "This must be more than {}.",
    "exclusiveMaximum": "This must be less than {}.",
    "multipleOf": "This must be a multiple of {}.",
    "minLength": "This must have at least {} character(s).",
    "maxLength": "This must have at most {} character(s).",
    "minItems": "This must have at least {} item(s).",
    "maxItems": "This must have at most {} item(s).",
    "minProperties": "This must have at least {} key(s).",
    "maxProperties": "This must have at most {} key(s).",
    "uniqueItems": "The items must all differ.",
    "anyOf": "This must fit one of the schemas in 'anyOf'.",
    "oneOf": "This must fit exactly one of the schemas in 'oneOf'.",
    "not": "This must not fit the schema in 'not'.",
    "contains": "An item must fit the schema in 'contains'.",
}


def in_words(error: Any) -> str:
    keyword, given = error.validator, error.validator_value
    if keyword == "type":
        wanted = " or ".join(given) if type(given) is list else given
        return f"This must be of the type {wanted}, not {data.describe(error.instance)}."
    if keyword == "format" and given == "regex":
        return f"{str(error.cause).removesuffix('.')}.".replace("the", "The", 1)
    if (
        keyword in ("minimum", "maximum")
        and error.schema.get(f"exclusive{keyword.title()}") is True
    ):
        keyword = f"exclusive{keyword.title()}"  # As draft 4 writes it.
    if (sentence := _SENTENCES.get(keyword)) is None:
        return f"{error.message[:200]}."
    return sentence.format(data.to_text(given)[:200]) if "{}" in sentence else sentence
