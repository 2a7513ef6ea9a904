"""The Variables that a flow uses: as secrets, which must exist, or through `$.vars`."""

from collections.abc import Iterator
from contextlib import suppress

from sqlmodel import select

from headrace.base.database import Transaction
from headrace.base.names import suggest
from headrace.base.problems import MissingResource, Problem, error, warning
from headrace.engine.declarations.field_errors import dotted
from headrace.engine.declarations.registry import step_types
from headrace.engine.declarations.secret_markers import PERSONAL, marked_in, names_in
from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.references import references
from headrace.engine.expressions.templates import Mode, pieces
from headrace.engine.flows.check_config import templates_of
from headrace.engine.flows.checker import MAX_ERRORS
from headrace.engine.flows.document import Document
from headrace.tenants.scope import Scope
from headrace.tenants.variables.names import is_name
from headrace.tenants.variables.tables import Variable


def variables_of(document: Document) -> Iterator[tuple[str, bool, str, str]]:
    """Each use: the name, whether as a secret, the step and the field."""
    for step_id, step in document.steps.items():
        if not step.active or (kind := step_types().get(step.type)) is None:
            continue
        for place, text in marked_in(step.config, ("config",)):
            for name in names_in(text):
                if not name.startswith(PERSONAL):
                    yield name, True, step_id, dotted(place)
        for place, text, mode in templates_of(kind, step.config):
            for name in _read_by(text, mode) if "vars" in text else ():
                if name not in document.variables:
                    yield name, False, step_id, dotted(("config", *place))


def _read_by(text: str, mode: Mode) -> Iterator[str]:
    with suppress(ExpressionError):
        trees = [piece for piece in pieces(text, mode) if not isinstance(piece, str)]
        for keys in (reference.keys for tree in trees for reference in references(tree)):
            if keys[:1] == ("vars",) and keys[1:] and is_name(name := str(keys[1])):
                yield name


async def check_variables(scope: Scope, tx: Transaction, document: Document) -> list[Problem]:
    if not (uses := list(variables_of(document))):
        return []
    query = select(Variable.slug, Variable.secret).where(Variable.solution_id == scope.solution.id)
    is_secret = dict((await tx.orm.exec(query)).all())
    problems: list[Problem] = []
    for name, as_secret, step, field in uses:
        if as_secret and name not in is_secret:
            known = filter(is_secret.get, is_secret)
            hint = suggest(name, known) if len(problems) < MAX_ERRORS else ""
            message = f"This Solution has no secret '{name}'.{hint}"
            problems.append(
                MissingResource(error("boundary", step, field, message), "secret", name)
            )
        elif as_secret and not is_secret[name]:
            message = f"'{name}' is not a secret. Write {{{{ $.vars.{name} }}}}."
            problems.append(error("not_a_secret", step, field, message))
        elif not as_secret and is_secret.get(name):
            message = f"'{name}' is a secret, so it is not in $.vars. Write SECRET::{name}::."
            problems.append(warning("secret_in_vars", step, field, message))
    return problems
