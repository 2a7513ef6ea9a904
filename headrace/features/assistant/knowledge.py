"""A compact form of the catalogue, for a model to read."""

from functools import cache
from pathlib import Path

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.errors import NotFound
from headrace.base.names import suggest
from headrace.engine.declarations.fields import Config
from headrace.engine.flows.catalogue import catalogue, schema_of
from headrace.engine.flows.settings import Settings
from headrace.features.editor.reference import Row, rows_of


class Guide(TypedDict):
    text: str


class TypeSummary(TypedDict):
    kind: str
    type: str
    group: str
    help: str


class ConfirmedAction(Config):
    tool: str
    arguments: dict[str, Json]


def _types() -> list[dict[str, Json]]:
    return [
        {"kind": kind} | entry for kind in ("trigger", "step") for entry in catalogue()[f"{kind}s"]
    ]


def type_summaries() -> list[dict[str, str]]:
    return [
        {key: each[key] for key in ("kind", "type", "group")}
        | {"help": " ".join(each["help"].partition("\n\n")[0].split())}
        for each in _types()
    ]


@cache
def guide() -> str:
    """The guide to writing flows, with a line for every trigger, step and function."""
    lines = [Path(__file__).with_name("guide.md").read_text().rstrip()]
    for kind in ("trigger", "step"):
        lines += ["", f"## Types of {kind}", ""]
        lines += [f"- {t['type']}: {t['help']}" for t in type_summaries() if t["kind"] == kind]
    signatures = "; ".join(each["signature"] for each in catalogue()["functions"])
    return "\n".join([*lines, "", "## Functions", "", signatures])


def _describe_key(row: Row) -> str:
    need = ", required" if row.required else f", default {row.default}" if row.default else ""
    return f"{row.takes}{need}. {row.help}".strip()


def _keys(schema: Json) -> dict[str, str]:
    return {row.key: _describe_key(row) for row in rows_of(schema or {})}


def described(name: str) -> list[dict[str, Json]]:
    """Describe everything with this name. `form`, for example, is both a trigger and a step."""
    if name in ("policy", "settings"):
        schema = catalogue()["policy"] if name == "policy" else schema_of(Settings)
        return [{"kind": name, "keys": _keys(schema)}]
    found = [
        {key: each[key] for key in ("kind", "type", "help", "outlets", "writes", "example")}
        | {"config": _keys(each["schema"]), "output": _keys(each["output"])}
        for each in _types()
        if each["type"] == name
    ]
    found += [{"kind": "function"} | f for f in catalogue()["functions"] if f["name"] == name]
    if not found:
        hint = suggest(name, [each["type"] for each in _types()])
        raise NotFound(f"There is no step, trigger or function {name[:80]!r}.{hint}")
    return found
