"""Cuts a description's schemas down to what a form can show. The rest takes any JSON."""

from itertools import islice

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.flows.catalogue import object_or_empty
from headrace.features.integrations.description import invalid, list_or_empty, one_line, resolve_ref

MAX_MEMBERS = 500
_DEPTH = 3
_NESTED_PER_OPERATION = 300
_TOTAL_WORK = 1_000_000
_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def _is_short(value: Json) -> bool:
    return type(value) is bool or data.is_number(value) or (type(value) is str and len(value) < 200)


class Forms:
    def __init__(self, root: dict[str, Json]) -> None:
        self._root, self._work, self._nested = root, _TOTAL_WORK, 0

    def begin_operation(self) -> None:
        self._nested = _NESTED_PER_OPERATION

    def spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise invalid(f"Followed out, its references give more than {_TOTAL_WORK:,} parts.")

    def merged(self, given: Json, depth: int = 5) -> dict[str, Json]:
        """A schema with its `$ref` resolved, and its `allOf` or its only choice merged in."""
        schema = resolve_ref(self._root, given) or {}
        choices = list_or_empty(schema.get("oneOf") or schema.get("anyOf"))[:20]
        non_null = [each for each in choices if object_or_empty(each).get("type") != "null"]
        parts = list_or_empty(schema.get("allOf"))[:20] + (non_null if len(non_null) == 1 else [])
        folded = [self.merged(part, depth - 1) for part in parts if depth]
        result: dict[str, Json] = {}
        members: dict[str, Json] = {}
        required: list[Json] = []
        for part in [*folded, schema]:
            result |= part
            members |= islice(object_or_empty(part.get("properties")).items(), MAX_MEMBERS)
            required += list_or_empty(part.get("required"))[:MAX_MEMBERS]
        self.spend(1 + (len(result) + len(members) + len(required)) // 8)
        is_open = len(non_null) > 1 or result.get("additionalProperties") not in (None, False)
        named = [name for name in required if type(name) is str]
        return result | {"properties": members, "required": named, "is_open": is_open}

    def members(self, schema: dict[str, Json]) -> dict[str, Json]:
        """The writable properties, or none if the object also takes unlisted ones."""
        members = {} if schema["is_open"] else schema["properties"]
        return {
            name: each
            for name, each in members.items()
            if len(name) < 200 and self.merged(each).get("readOnly") is not True
        }

    def field(self, given: Json, optional: bool, about: Json = None, depth: int = 0) -> Json:
        schema, form = self.merged(given), dict[str, Json]()
        if help_text := one_line(about or schema.get("description"), 300):
            form["description"] = help_text
        kinds = list_or_empty(schema.get("type"))[:9] or [schema.get("type")]
        kinds = [kind for kind in kinds if kind in _TYPES] or ["object"] * bool(
            schema["properties"]
        )
        self._nested -= depth > 0
        if len(kinds) != 1 or depth > _DEPTH or (depth and self._nested < 0):
            return form
        form["type"], choices = kinds[0], list_or_empty(schema.get("enum"))
        if len(choices) <= 300 and (choices := list(filter(_is_short, choices))):
            self.spend(len(choices))
            form |= {"enum": choices, "nullable": optional}
        if _is_short(schema.get("default")):
            form["default"] = schema["default"]
        if kinds[0] == "array":
            form["items"] = self.field(schema.get("items"), False, depth=depth + 1)
        elif kinds[0] == "object" and (members := self.members(schema)):
            required = [name for name in members if name in schema["required"]]
            form |= {"required": required, "nullable": optional}
            form["properties"] = {
                name: self.field(each, name not in required, depth=depth + 1)
                for name, each in members.items()
            }
        return form
