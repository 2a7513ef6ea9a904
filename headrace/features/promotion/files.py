"""Definition files: their problems by line, and edits that keep comments and permissions.

ruamel.yaml is used here alone, because PyYAML, which is faster, loses comments and quoting.
"""

import io
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.anchor import Anchor
from ruamel.yaml.error import YAMLError

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.problems import Problem, error
from headrace.base.yaml.reader import Unreadable
from headrace.base.yaml.writer import write_yaml
from headrace.engine.flows import checker
from headrace.engine.flows.source import LineFinder, read_document


def problems_in(raw: bytes) -> list[tuple[int, Problem]]:
    """Check a flow file, and return its problems with their line numbers, in order."""
    try:
        problems = checker.check(read_document(raw))
    except Unreadable as unreadable:
        return [(unreadable.line, unreadable.problem)]
    except Refusal as refusal:
        return [(1, error(refusal.code, None, None, refusal.message))]
    return with_lines(raw, problems)


def with_lines(raw: bytes, problems: list[Problem]) -> list[tuple[int, Problem]]:
    lines = LineFinder(raw if problems else b"")
    return sorted(((lines.of(_place(p)), p) for p in problems), key=lambda found: found[0])


def _place(problem: Problem) -> list[str]:
    step = problem.step
    owner = [] if step is None else ["trigger"] if step == "trigger" else ["steps", step]
    return owner + (problem.field.split(".") if problem.field else [])


def format_problem(file: Path, line: int, problem: Problem) -> str:
    place = ".".join(filter(None, [problem.step, problem.field]))
    parts = [f"{file}:{line}", problem.severity, place, f"{problem.message} [{problem.code}]"]
    return ": ".join(filter(None, parts))


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _node(value: Json) -> Any:
    """Build a YAML node, quoted the way `write_yaml` quotes it."""
    return _yaml().load(write_yaml({"value": value}))["value"]


def _patched(node: Any, old: Json, new: Json) -> Any:
    """`node` is `old` with its comments. It is left as it is, because an alias may share it."""
    if data.encode(old) == data.encode(new):
        return node
    if type(old) is not type(new) or type(old) not in (dict, list) or not old:
        return _node(new)
    node = node.copy() if type(old) is dict else node.copy_attributes(type(node)(node))
    if hasattr(node, Anchor.attrib):
        delattr(node, Anchor.attrib)
    if type(old) is list:
        for index, (was, now) in enumerate(zip(old, new, strict=False)):
            node[index] = _patched(node[index], was, now)
        for _ in old[len(new) :]:
            node.pop()
        node.extend(map(_node, new[len(old) :]))
        return node
    # The library reads a key such as 200 as a number.
    keys = {key if isinstance(key, str) else str(key).lower(): key for key in node}
    for key in old.keys() - new.keys():
        del node[keys[key]]
    for key, value in new.items():
        if key in old:
            node[keys[key]] = _patched(node[keys[key]], old[key], value)
        else:
            node[key] = _node(value)
    wanted = [keys.get(key, key) for key in new]
    for key in wanted if list(node) != wanted else ():
        node.move_to_end(key)
    return node


def rewritten(raw: bytes, document: dict[str, Json]) -> bytes | None:
    """Patch the YAML to hold `document`, keeping comments. Return None if that is not possible."""
    yaml, text = _yaml(), io.StringIO()
    try:
        tree = yaml.load(raw.decode("utf-8-sig").replace("\r\n", "\n"))
        yaml.dump(_patched(tree, read_document(raw), document), text)
        result = text.getvalue().replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode()
        return result if data.encode(read_document(result)) == data.encode(document) else None
    except (YAMLError, Refusal, KeyError, ValueError):
        return None


def replace_file(file: Path, content: bytes) -> None:
    """Replace a file atomically."""
    file = file.resolve()
    draft = file.with_name(f".{file.name}.new")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    except OSError as error:
        raise Refusal(f"{file} cannot be written: {error}") from None
