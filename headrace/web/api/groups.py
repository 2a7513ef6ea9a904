"""Notification groups."""

from litestar import delete, get, put
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.notifications import groups
from headrace.features.notifications.schemas import Group, GroupFields, serialize_group
from headrace.features.notifications.tables import NotificationGroup
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_GROUPS = SOLUTION + "/notification-groups"


@get(_GROUPS, opt=needs("viewer"), returns=Page[Group])
async def list_groups(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the notification groups."""
    found = await groups.list_groups(request.here, cursor, limit + 1)
    return paginate(found, limit, serialize_group, lambda group: group.slug)


@get(_GROUPS + "/{group:str}", opt=needs("viewer") | edits(editables.GROUP), returns=Group)
async def get_group(request: Request, group: FromPath[str]) -> ApiResponse:
    """Read a group."""
    return respond(serialize_group(await request.here.read(NotificationGroup, group)))


@put(
    _GROUPS + "/{group:str}",
    opt=needs("builder") | edits(editables.GROUP),
    accepts=GroupFields,
    returns=Group,
)
async def save_group(request: Request, group: FromPath[str]) -> ApiResponse:
    """Create or replace a group."""
    await groups.save_group(request.here, group, (await request.fields(GroupFields)).recipients)
    return respond(serialize_group(await request.here.read(NotificationGroup, group)))


@delete(_GROUPS + "/{group:str}", opt=needs("builder") | edits(editables.GROUP))
async def delete_group(request: Request, group: FromPath[str]) -> None:
    """Delete a group, unless a deployed flow names it."""
    await groups.delete_group(request.here, group)
