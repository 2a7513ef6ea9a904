"""A draft's problems as the pages show them: one about a missing resource says where to make it."""

from dataclasses import asdict
from urllib.parse import urlencode

from headrace.base.data import Json
from headrace.base.names import plural_path
from headrace.engine.declarations.fields import Hint
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.declarations.secret_markers import names_in
from headrace.engine.flows.catalogue import object_or_empty
from headrace.engine.flows.check_secrets import TYPED_CREDENTIAL
from headrace.engine.flows.check_variables import variables_of
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.links import check_within, links_of
from headrace.tenants.scope import Scope

_DIALOGS = {"file store": "store", "notification group": "group"}
"""A list's dialog has the id `new-` and the kind, or else this."""


async def problems_of(scope: Scope, slug: str, raw: dict[str, Json]) -> list[dict[str, Json]]:
    async with scope.transaction() as tx:
        problems = await check_within(scope, tx, slug, raw)
    shown = [asdict(problem) for problem in problems]
    if missing := [problem for problem in shown if problem["code"] == "boundary"]:
        named = _named_in(raw)
        for problem in missing:
            for kind, name, types in named.get((problem["step"], problem["field"]), ()):
                if f"no {kind} {name!r}." in problem["message"]:
                    problem["create"] = _creation(scope, kind, name, types)
    for problem in shown:
        if problem["message"].endswith("' is required.") and (hint := _hint_at(raw, problem)):
            problem["create"] = _creation(scope, str(hint.names), "", hint.types)
        elif problem["code"] == TYPED_CREDENTIAL and (offered := names_in(problem["message"])):
            problem["create"] = _creation(scope, "secret", offered[-1], ())
    return shown


def _hint_at(raw: dict[str, Json], problem: dict[str, Json]) -> Hint | None:
    """That of the problem's field, if the field names a resource."""
    step, field = str(problem["step"]), str(problem["field"]).removeprefix("config.")
    box = object_or_empty(
        (object_or_empty(raw.get("steps")) | {"trigger": raw.get("trigger")}).get(step)
    )
    declared = (trigger_types() if step == "trigger" else step_types()).get(str(box.get("type")))
    hint = declared.hints.get(field) if declared else None
    return hint if hint and hint.names else None


def _named_in(
    raw: dict[str, Json],
) -> dict[tuple[str | None, str], list[tuple[str, str, tuple[str, ...]]]]:
    """By step and field: the kind, name and allowed types of each resource."""
    document = parse_leniently(raw)[0]
    named: dict[tuple[str | None, str], list[tuple[str, str, tuple[str, ...]]]] = {}
    for link in links_of(document):
        named.setdefault((link.step, link.field), []).append((link.kind, link.slug, link.types))
    for name, as_secret, step, field in variables_of(document):
        if as_secret:
            named.setdefault((step, field), []).append(("secret", name, ()))
    return named


def _creation(scope: Scope, kind: str, name: str, types: tuple[str, ...]) -> dict[str, Json]:
    path = {"secret": "variables", "saved query": "fact-bases"}.get(kind) or plural_path(kind)
    query = {"new": _DIALOGS.get(kind, kind.replace(" ", "-")), "name": name}
    if len(types) == 1 and kind == "connection" and scope.can("admin"):
        path, query = f"{path}/new/kind/{types[0]}", {"name": name}
    return {"label": f"Create {name or 'one'}", "href": f"{scope.path}/{path}?{urlencode(query)}"}
