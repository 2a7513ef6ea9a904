"""Checks one config against its declaration, and its use of secrets and credentials.

Values that come from expressions are checked at run time.
"""

import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from headrace.base.problems import MissingResource, Problem, error, warning
from headrace.engine.declarations.field_errors import dotted, problem_from
from headrace.engine.declarations.fields import IS_FIXED, PLAIN
from headrace.engine.declarations.registry import Declaration, Raw, StepType
from headrace.engine.declarations.secret_markers import MARKER, START, marked_in
from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.templates import Place, compile_value, is_template, pieces
from headrace.engine.flows.plain_credentials import FIELDS, credentials_in


def check_config(name: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
    computed = set()
    own = [error("bad_config", name, f"config.{key}", text) for key, text in kind.check(raw)]
    for place, text, mode in kind.templates(raw):
        field = dotted(("config", *place))
        if name == "trigger" and place == ("when",):
            continue  # Its declaration checks it.
        computed.add(place)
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
            if found["type"] == "extra_forbidden" or not is_open(found["loc"], computed):
                problem = problem_from(kind.config, found, "bad_config", name, "config")
                hint = kind.hints.get(dotted(found["loc"]), PLAIN)
                if found["type"] == "missing" and hint.names:
                    problem = MissingResource(problem, hint.names, "", hint.types)
                yield problem
    yield from own
    yield from _check_secrets(name, kind, raw)
    yield from _check_plain_credentials(name, kind, raw)


def is_open(place: Sequence[str | int], computed: set[Place]) -> bool:
    """Whether the value at this place is, or is part of, one that an expression gives."""
    if "[key]" in place:
        return False
    return any(tuple(place[:end]) in computed for end in range(1, len(place) + 1))


_FIXED_HOST = re.compile(r"\s*https?://[^/?#{]+([/?#]|$)", re.IGNORECASE)


def _check_secrets(name: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
    for place, text in marked_in(raw):
        if not kind.hints.get(str(place[0]), PLAIN).secrets:
            message = "A secret can be used only in request headers and Integration inputs."
        elif START in MARKER.sub("", text):
            message = "Write a secret as SECRET::name::, or a personal one as SECRET::user.KEY::."
        elif _is_within_expression(text):
            message = "A secret cannot be part of an expression. Write it outside the braces."
        elif field := _chooses_host(kind, raw):
            message = (
                f"A secret cannot go to a host that comes from run data. In '{field}', write the "
                "host out, with a / after it, or use a Connection."
            )
        else:
            continue
        yield error("secret_not_allowed", name, dotted(("config", *place)), message)


_CONNECTION_ADVICE = {
    "query": "Keep it in a Connection, which can add it to the query.",
    "url": "Keep it in a Connection, which can add it to the request.",
    "body": "Keep it in a Connection, if the service takes it in a header or the query.",
}


def _check_plain_credentials(step: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
    for field, member in dict.fromkeys(found[:2] for found in credentials_in(raw)):
        if kind.hints.get(field, PLAIN).secrets:
            secret = re.sub(r"\W+", "_", f"{step}_{member}".lower(), flags=re.ASCII)[:63]
            advice = f"Keep it in a secret Variable, and write {START}{secret}:: in its place."
        elif field in _CONNECTION_ADVICE:
            secret, advice = "", _CONNECTION_ADVICE[field]
        else:
            continue
        message = f"'{member}' looks like a credential, and is stored unencrypted. {advice}"
        place = ("config", field, member) if field in FIELDS else ("config", field)
        problem = warning("typed_credential", step, dotted(place), message)
        yield MissingResource(problem, "secret", secret) if secret else problem


def _is_within_expression(text: str) -> bool:
    try:
        written = [piece for piece in pieces(text, "text") if isinstance(piece, str)]
    except ExpressionError:
        return False
    return sum(piece.count(START) for piece in written) < text.count(START)


def _chooses_host(kind: Declaration, raw: Raw) -> str | None:
    """Return the field, if any, through which run data can choose the host."""
    if any(hint.names == "connection" and raw.get(key) for key, hint in kind.hints.items()):
        return None
    for key, value in raw.items():
        hint = kind.hints.get(key, PLAIN)
        if hint.mode == "url" and is_template(value) and not _FIXED_HOST.match(value):
            return key
        headers = value.items() if hint.secrets and type(value) is dict else ()
        if any(name.lower() == "host" and is_template(text) for name, text in headers):
            return f"{key}.host"
    return None
