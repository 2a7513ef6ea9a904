"""Notification groups."""

import re

from litestar import get, post
from litestar.params import FromPath

from headrace.base.errors import Conflict
from headrace.features.notifications import groups
from headrace.web.api.groups import GroupFields
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked

_GROUPS = SOLUTION + "/notification-groups"


def _back(request: Call, toast: str) -> Page:
    return redirect(request, f"{request.here.path}/notification-groups", toast)


async def _save(request: Call, slug: str) -> Page:
    written = re.split(r"[\n,;]", (await request.typed())["recipients"])
    fields = checked(
        GroupFields, {"recipients": [each for each in map(str.strip, written) if each]}
    )
    await groups.save_group(request.here, slug, fields.recipients)
    return _back(request, "Saved.")


@get(_GROUPS, opt=needs("viewer") | nav("Notification groups", "users", "Resources", 90))
async def group_list(request: Call) -> Page:
    return render(request, "groups/list.html", groups=await groups.list_groups(request.here))


@post(_GROUPS, opt=needs("builder"))
async def add_group(request: Call) -> Page:
    slug = (await request.typed())["slug"].strip()
    if any(group.slug == slug for group in await groups.list_groups(request.here)):
        raise Conflict(f"There is already a group named '{slug}'.", "name_taken")
    return await _save(request, slug)


@post(_GROUPS + "/{group:str}", opt=needs("builder"))
async def change_group(request: Call, group: FromPath[str]) -> Page:
    return await _save(request, group)


@post(_GROUPS + "/{group:str}/delete", opt=needs("builder"))
async def remove_group(request: Call, group: FromPath[str]) -> Page:
    await groups.delete_group(request.here, group)
    return _back(request, "Deleted.")
