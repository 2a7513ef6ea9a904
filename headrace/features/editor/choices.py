"""The resources that a step's or trigger's field can name."""

from sqlmodel import select

from headrace.base.columns import Resource
from headrace.base.errors import Invalid
from headrace.base.names import AGENT
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.tenants.scope import Scope


async def choices_of(scope: Scope, kind: str) -> list[dict[str, str]]:
    """The slug, name and type of each, sorted by name. A missing name or type is the slug."""
    declared = [*step_types().values(), *trigger_types().values()]
    named = {hint.names for each in declared for hint in each.hints.values()} | {"saved query"}
    if not kind or kind not in named:
        kinds = ", ".join(sorted(filter(None, named)))
        raise Invalid(f"No field names a {kind[:80]!r}. The kinds are: {kinds}.", "unknown_kind")
    table = Resource.of_kind(kind)
    query = select(
        table.slug, getattr(table, "name", table.slug), getattr(table, "type", table.slug)
    )
    async with scope.transaction() as tx:
        rows = await tx.orm.exec(query.where(table.solution_id == scope.solution.id))
    found = [{"slug": slug, "name": name or slug, "type": its} for slug, name, its in rows]
    found = [each for each in found if not each["slug"].startswith(AGENT)]
    return sorted(found, key=lambda each: each["name"].casefold())
