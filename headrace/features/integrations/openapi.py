"""Turns an OpenAPI 2 or 3 description into operations. Nothing is fetched."""

import re
from dataclasses import dataclass, field

from headrace.base import data
from headrace.base.data import Json
from headrace.base.network.messages import HEADER_NAME, BodyType
from headrace.engine.flows.catalogue import object_or_empty
from headrace.features.integrations.description import (
    MAX_DESCRIPTION,
    followed,
    list_or_empty,
    read_description,
    text_of,
    unusable,
)
from headrace.features.integrations.forms import MAX_MEMBERS, Forms
from headrace.features.integrations.operations import Input, Operation

MAX_OPERATIONS = 5000
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_NOT_INPUTS = ("accept", "content-type", "authorization", "host")
_FORM = "application/x-www-form-urlencoded"
_COLLECTIONS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_MEDIA: dict[BodyType, str] = {
    "json": r"application/([\w.+-]+\+)?json\b|\*/\*",
    "form": _FORM,
    "multipart": "multipart/form-data",
    "text": r"text/[\w.+-]|application/([\w.+-]+\+)?xml\b",
}


class _Unsupported(Exception):
    pass


@dataclass
class Described:
    title: str
    url: str
    actions: list[dict[str, Json]] = field(default_factory=list)
    """Each has a `name`, `title`, `tag` and encoded `operation`."""
    skipped: list[dict[str, str]] = field(default_factory=list)


def describe(raw: bytes) -> Described:
    whole = read_description(raw)
    title = text_of(object_or_empty(whole.get("info")).get("title"))
    described, forms, size = Described(title, _address(whole)), Forms(whole), 0
    for path, written in object_or_empty(whole.get("paths")).items():
        if not path.startswith("/"):
            continue
        if (item := followed(whole, written)) is None:
            described.skipped.append({"name": text_of(path), "cause": _OUTSIDE})
        for method in (each for each in _METHODS if item and type(item.get(each)) is dict):
            assert item is not None
            own, name = item[method], f"{method.upper()} {path}"
            if len(described.actions) + len(described.skipped) >= MAX_OPERATIONS:
                raise unusable(f"The description has more than {MAX_OPERATIONS:,} operations.")
            try:
                operation = data.encode(_Reader(whole, forms, method, path).read(item, own))
            except _Unsupported as cause:
                described.skipped.append({"name": text_of(name), "cause": str(cause)})
                continue
            if (size := size + len(operation)) > MAX_DESCRIPTION:
                raise unusable("Its operations' forms are larger than the limit of 32 MB.")
            title = text_of(own.get("summary")) or text_of(own.get("operationId")) or name
            tag = text_of(next(iter(list_or_empty(own.get("tags"))), ""))
            described.actions.append(
                {"name": name, "title": title, "tag": tag, "operation": operation}
            )
    if not described.actions:
        causes = "".join(f" {each['name']}: {each['cause']}" for each in described.skipped[:1])
        raise unusable(f"The description has no operation that can be called.{causes}")
    return described


_OUTSIDE = "It refers to another file, or to nothing. Bundle the description into one file."


def _address(whole: dict[str, Json]) -> str:
    if "swagger" in whole:
        scheme = "http" if whole.get("schemes") == ["http"] else "https"
        host = text_of(whole.get("host"))
        return (host and f"{scheme}://{host}") + text_of(whole.get("basePath"))
    server = object_or_empty(next(iter(list_or_empty(whole.get("servers"))), None))
    known = object_or_empty(server.get("variables"))
    return re.sub(
        r"\{(\w+)\}",
        lambda found: text_of(object_or_empty(known.get(found[1])).get("default")) or found[0],
        text_of(server.get("url"), 2000),
    )


class _Reader:
    def __init__(self, whole: dict[str, Json], forms: Forms, method: str, path: str) -> None:
        self.whole, self.forms, self.is_old = whole, forms, "swagger" in whole
        schema = {"type": "object", "properties": {}, "required": []}
        self.made = Operation(method.upper(), path, {}, schema)
        forms.begin_operation()

    def follow(self, part: Json) -> dict[str, Json]:
        self.forms.spend(1)
        if (found := followed(self.whole, part)) is None:
            raise _Unsupported(_OUTSIDE)
        return found

    def add(self, one: Input, schema: Json, required: bool, about: Json = None) -> None:
        key = one.name
        while key in self.made.inputs:
            key = f"{'body' if one.place == 'field' else one.place}_{key}"
        self.made.inputs[key] = one
        self.made.schema["properties"][key] = self.forms.field(schema, not required, about)
        self.made.schema["required"] += [key] * required

    def read(self, item: dict[str, Json], own: dict[str, Json]) -> Operation:
        if len(self.made.path) > 500 or not self.made.path.isprintable():
            raise _Unsupported("Its path is over 500 characters, or has a control character.")
        listed = [list_or_empty(each.get("parameters"))[:MAX_MEMBERS] for each in (item, own)]
        parameters = {
            (text_of(each.get("name")), text_of(each.get("in"))): each
            for each in map(self.follow, listed[0] + listed[1])
        }
        for name in re.findall(r"\{([^{}]+)\}", self.made.path):
            parameters.setdefault((name, "path"), {"type": "string", "schema": {"type": "string"}})
        consumes = list(
            map(text_of, list_or_empty(own.get("consumes", self.whole.get("consumes"))))
        )
        for (name, place), parameter in parameters.items():
            if place != "body":
                self.parameter(name, place, parameter, consumes)
        for (_, place), parameter in parameters.items():
            if place == "body":
                content = dict.fromkeys(consumes or ["application/json"], parameter)
                self.body(parameter | {"content": content})
        if own.get("requestBody"):
            self.body(self.follow(own["requestBody"]))
        return self.made

    def parameter(self, name: str, place: Json, given: Json, consumes: list[str]) -> None:
        required = place == "path" or given.get("required") is True
        if place == "header" and (name.lower() in _NOT_INPUTS or not re.match(HEADER_NAME, name)):
            return
        if place == "formData":
            if self.is_file(given, required):
                return
            multipart = _MEDIA["multipart"] in consumes and _FORM not in consumes
            self.made.body_type = "multipart" if multipart else "form"
            self.made.media_type, place = _MEDIA[self.made.body_type], "field"
        elif place not in ("path", "query", "header", "cookie"):
            return
        if self.is_old:
            collection, schema = text_of(given.get("collectionFormat")), given
            one = Input(name, place, _COLLECTIONS.get(collection, "form"), collection == "multi")
        elif content := object_or_empty(given.get("content")):
            schema = object_or_empty(next(iter(content.values()))).get("schema")
            one = Input(name, place, "json")
        else:
            one, schema = _styled(name, place, given), given.get("schema")
        self.add(one, schema, required, given.get("description"))

    def is_file(self, given: Json, required: bool) -> bool:
        schema = self.forms.merged(given)
        is_file = schema.get("type") == "file" or schema.get("format") == "binary"
        if is_file and required:
            raise _Unsupported("It uploads a file. Use Send file.")
        return is_file

    def body(self, given: dict[str, Json]) -> None:
        content, made = object_or_empty(given.get("content")), self.made
        self.forms.spend(len(content))
        usable = ((k, m) for k, pattern in _MEDIA.items() for m in content if re.match(pattern, m))
        if (chosen := next(usable, None)) is None:
            raise _Unsupported("Its body is a file, or of an unknown type. Use Send file.")
        made.body_type, media = chosen[0], object_or_empty(content[chosen[1]])
        made.media_type = text_of(chosen[1]).replace("*/*", "application/json")
        schema, required = self.forms.merged(media.get("schema")), given.get("required") is True
        members = self.forms.members(schema) if made.body_type != "text" else {}
        if not members:
            whole = {"type": "string"} if made.body_type == "text" else media.get("schema")
            self.add(Input("body", "body"), whole, required, given.get("description"))
            return
        made.needs_body, styles = required, object_or_empty(media.get("encoding"))
        for name, member in members.items():
            needed = required and name in schema["required"]
            if not (made.body_type == "multipart" and self.is_file(member, needed)):
                self.add(_styled(name, "field", object_or_empty(styles.get(name))), member, needed)


def _styled(name: str, place: Json, given: dict[str, Json]) -> Input:
    style = text_of(given.get("style")) or ("simple" if place in ("path", "header") else "form")
    explode = given.get("explode", style == "form") is True
    return Input(name, place, style, explode, given.get("allowReserved") is True)
