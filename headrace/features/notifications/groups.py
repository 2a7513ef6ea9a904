"""Notification groups: a Solution's named lists of recipients."""

from sqlmodel import col

from headrace.base.database import Executor, Sql
from headrace.base.errors import Invalid
from headrace.base.names import checked_slug
from headrace.engine.declarations.recipients import MAX_RECIPIENTS
from headrace.engine.flows.breaks import saving
from headrace.engine.flows.resources import refuse_if_used
from headrace.features.notifications.tables import NotificationGroup
from headrace.tenants.scope import Scope

_BY_SLUGS = Sql("""
SELECT name AS slug, recipients FROM notification_groups, unnest(former_slugs || slug::text) name
WHERE solution_id = :solution_id AND name = ANY(:slugs)
""")


async def list_groups(
    scope: Scope, after: str = "", limit: int | None = None
) -> list[NotificationGroup]:
    slug = col(NotificationGroup.slug)
    query = scope.select(NotificationGroup).where(slug > after).order_by(slug).limit(limit)
    async with scope.transaction() as tx:
        return list(await tx.orm.exec(query))


async def save_group(scope: Scope, slug: str, addresses: list[str]) -> None:
    if not addresses:
        raise Invalid("A group needs at least one address.", "empty_group")
    async with saving(scope, NotificationGroup, slug) as joined, joined.transaction() as tx:
        group = await scope.find(tx, NotificationGroup, checked_slug(slug))
        group = group or NotificationGroup(solution_id=scope.solution.id, slug=slug, recipients=[])
        group.recipients = list(dict.fromkeys(addresses))
        tx.orm.add(group)


async def delete_group(scope: Scope, slug: str) -> None:
    async with scope.transaction() as tx:
        group = await scope.load(tx, NotificationGroup, slug)
        await refuse_if_used(scope, tx, group)
        await tx.orm.delete(group)


async def addresses_of(on: Executor, scope: Scope, recipients: list[str]) -> list[str]:
    """Expand the groups among the recipients, and drop repeated addresses."""
    slugs = [each for each in recipients if "@" not in each]
    rows = await _BY_SLUGS.all(on, solution_id=scope.solution.id, slugs=slugs) if slugs else []
    groups = {row["slug"]: row["recipients"] for row in rows}
    for slug in slugs:
        if slug not in groups:
            message = f"'{slug}' is neither an email address nor a group of this Solution."
            raise Invalid(message, "boundary")
    addresses = list(dict.fromkeys(a for each in recipients for a in groups.get(each, [each])))
    if len(addresses) > MAX_RECIPIENTS:
        message = f"That makes {len(addresses)} recipients; the limit is {MAX_RECIPIENTS}."
        raise Invalid(message, "too_many_recipients")
    return addresses
