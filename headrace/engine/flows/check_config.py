"""Checks one config against its declaration. What an expression will give is checked later."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from headrace.base.problems import MissingResource, Problem, error
from headrace.engine.declarations.field_errors import dotted, problem_from
from headrace.engine.declarations.fields import IS_FIXED, PLAIN
from headrace.engine.declarations.registry import Declaration, Raw, StepType
from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.templates import Mode, Place, compile_value, templates_in
from headrace.engine.flows.check_secrets import check_secrets


def templates_of(kind: Declaration, raw: Raw) -> Iterator[tuple[Place, str, Mode]]:
    """Every string of a config that is evaluated, with its place and how it is read."""
    for key, value in raw.items():
        mode = kind.hints.get(key, PLAIN).mode
        for place, text in templates_in(value, mode, (key,)):
            yield place, text, mode if len(place) == 1 else "text"


def check_config(name: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
    open_places = set()
    own = [error("bad_config", name, f"config.{key}", text) for key, text in kind.check(raw)]
    for place, text, mode in templates_of(kind, raw):
        field = dotted(("config", *place))
        if name == "trigger" and place == ("when",):
            continue  # Its declaration checks it.
        open_places.add(place)
        if kind.hints.get(str(place[0]), PLAIN).fixed or not isinstance(kind, StepType):
            if all(problem.field != field for problem in own):
                yield error("bad_config", name, field, IS_FIXED)
            continue
        try:
            compile_value(text, mode)
        except ExpressionError as fault:
            yield error(fault.code, name, field, fault.message)
    try:
        kind.config.model_validate(raw)
    except ValidationError as invalid:
        for found in invalid.errors():
            if found["type"] == "extra_forbidden" or not is_open(found["loc"], open_places):
                problem = problem_from(kind.config, found, "bad_config", name, "config")
                hint = kind.hints.get(dotted(found["loc"]), PLAIN)
                if found["type"] == "missing" and hint.names:
                    problem = MissingResource(problem, hint.names, "", hint.types)
                yield problem
    yield from own
    yield from check_secrets(name, kind, raw)


def is_open(place: Sequence[str | int], open_places: set[Place]) -> bool:
    """Whether the value at this place is, or is part of, one that an expression gives."""
    if "[key]" in place:
        return False
    return any(tuple(place[:end]) in open_places for end in range(1, len(place) + 1))
