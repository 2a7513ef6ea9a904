"""Where a secret may be written, and where one should be. Whether it exists is for the Solution
to say."""

import re
from collections.abc import Iterator

from headrace.base.problems import MissingResource, Problem, error, warning
from headrace.engine.declarations.field_errors import dotted
from headrace.engine.declarations.fields import PLAIN
from headrace.engine.declarations.registry import Declaration, Raw
from headrace.engine.declarations.secret_markers import MARKER, START, marked_in
from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.templates import is_template, pieces
from headrace.engine.flows.plain_credentials import credentials_in

_FIXED_HOST = re.compile(r"\s*https?://[^/?#{]+([/?#]|$)", re.IGNORECASE)


def check_secrets(name: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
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
    yield from _check_typed(name, kind, raw)


def _suggested_secret(step: str, member: str) -> str:
    """A name for the secret that should replace a credential typed into a step."""
    return re.sub(r"\W+", "_", f"{step}_{member}".lower(), flags=re.ASCII)[:63]


def _check_typed(step: str, kind: Declaration, raw: Raw) -> Iterator[Problem]:
    for field, member in dict.fromkeys(found[:2] for found in credentials_in(raw)):
        if kind.hints.get(field, PLAIN).secrets:
            secret = _suggested_secret(step, member)
            advice = f"Keep it in a secret Variable, and write {START}{secret}:: in its place."
        elif field == "query":
            secret, advice = "", "Keep it in a Connection, which can add it to the query."
        else:
            continue
        message = f"'{member}' looks like a credential, and is stored unencrypted. {advice}"
        problem = warning("typed_credential", step, dotted(("config", field, member)), message)
        yield MissingResource(problem, "secret", secret) if secret else problem


def _is_within_expression(text: str) -> bool:
    try:
        written = [piece for piece in pieces(text, "text") if isinstance(piece, str)]
    except ExpressionError:
        return False
    return sum(piece.count(START) for piece in written) < text.count(START)


def _chooses_host(kind: Declaration, raw: Raw) -> str | None:
    """The field through which run data can choose the host. A Connection fixes it."""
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
