"""Notification groups."""

from litestar import delete, get, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.recipients import Addresses
from headrace.features.notifications import groups
from headrace.features.notifications.tables import NotificationGroup
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

_GROUPS = "/solutions/{solution:str}/notification-groups"


class GroupFields(Config):
    recipients: Addresses
    """Email addresses, of members or of anyone else."""


class Group(TypedDict):
    slug: str
    recipients: list[str]


def _shown(group: NotificationGroup) -> Group:
    return Group(slug=group.slug, recipients=group.recipients)


@get(_GROUPS, opt=needs("viewer"), gives=Page[Group])
async def list_groups(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the notification groups."""
    found = await groups.list_groups(request.here, cursor, limit + 1)
    return page(found, limit, _shown, lambda group: group.slug)


@get(_GROUPS + "/{group:str}", opt=needs("viewer"), gives=Group)
async def get_group(request: Call, group: FromPath[str]) -> Answer:
    """Read a group."""
    return answer(_shown(await groups.get_group(request.here, group)))


@put(_GROUPS + "/{group:str}", opt=needs("builder"), takes=GroupFields, gives=Group)
async def save_group(request: Call, group: FromPath[str]) -> Answer:
    """Create or replace a group."""
    await groups.save_group(request.here, group, (await request.fields(GroupFields)).recipients)
    return answer(_shown(await groups.get_group(request.here, group)))


@delete(_GROUPS + "/{group:str}", opt=needs("builder"))
async def delete_group(request: Call, group: FromPath[str]) -> None:
    """Delete a group, unless a deployed flow names it."""
    await groups.delete_group(request.here, group)
