"""`SECRET::name::` in a config. Only what a flow's author wrote is a marker.

A step's input is journalled, so it keeps its markers. Text that holds both markers and
expressions is rendered as a list, with the markers at the odd places: no value can pass for one.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.expressions.templates import Place, is_template
from headrace.tenants.variables.names import NAME

START = "SECRET::"
PERSONAL = "user."
MARKER = re.compile(rf"({START}(?:user\.)?{NAME}::)")


def marked_in(value: Json, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Yield each string that contains `SECRET::`, with its path."""
    if type(value) is str and START in value:
        yield place, value
    elif type(value) in (dict, list):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from marked_in(item, (*place, key))


def _name(marker: str) -> str:
    return marker[len(START) : -2]


def names_in(text: str) -> list[str]:
    return list(map(_name, MARKER.findall(text)))


def replace_at(value: Json, place: Place, change: Callable[[Json], Json]) -> Json:
    if not place:
        return change(value)
    copy = value.copy()
    copy[place[0]] = replace_at(value[place[0]], place[1:], change)
    return copy


def _joined(secrets: Mapping[str, str] | None, rendered: Json) -> str:
    parts = MARKER.split(rendered) if type(rendered) is str else list(rendered)
    if secrets is not None:
        parts[1::2] = [secrets[_name(marker)] for marker in parts[1::2]]
    return "".join(map(data.to_text, parts))


class Markers:
    def __init__(self, raw: dict[str, Json]) -> None:
        self._texts = dict(marked_in(raw))
        self.names = sorted({name for text in self._texts.values() for name in names_in(text)})

    def split(self, raw: dict[str, Json]) -> Json:
        """The config to compile: each template is split into a list around its markers."""
        for place, text in self._texts.items():
            if is_template(text):
                raw = replace_at(raw, place, MARKER.split)
        return raw

    def join(self, rendered: dict[str, Json], secrets: Mapping[str, str] | None) -> Json:
        """Undo `split`, substituting the secrets if they are given."""
        for place in self._texts:
            rendered = replace_at(rendered, place, partial(_joined, secrets))
        return rendered
