"""Notification groups."""

import re

from litestar import get, post
from litestar.params import FromPath

from headrace.base.errors import Conflict
from headrace.engine.declarations.field_errors import validate
from headrace.features.notifications import groups
from headrace.features.notifications.schemas import GroupFields
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request

_GROUPS = SOLUTION + "/notification-groups"


def _back(request: Request, toast: str) -> Page:
    return redirect(request, f"{request.here.path}/notification-groups", toast)


async def _save(request: Request, slug: str) -> Page:
    written = re.split(r"[\n,;]", (await request.form_data())["recipients"])
    fields = validate(
        GroupFields, {"recipients": [each for each in map(str.strip, written) if each]}
    )
    await groups.save_group(request.here, slug, fields.recipients)
    return _back(request, "Saved.")


@get(_GROUPS, opt=needs("viewer") | nav("Notification groups", "users", "Resources", 90))
async def group_list(request: Request) -> Page:
    return render(request, "groups/list.html", groups=await groups.list_groups(request.here))


@post(_GROUPS, opt=needs("builder"))
async def add_group(request: Request) -> Page:
    slug = (await request.form_data())["slug"].strip()
    if any(group.slug == slug for group in await groups.list_groups(request.here)):
        raise Conflict(f"There is already a group named '{slug}'.", "name_taken")
    return await _save(request, slug)


@post(_GROUPS + "/{group:str}", opt=needs("builder"))
async def change_group(request: Request, group: FromPath[str]) -> Page:
    return await _save(request, group)


@post(_GROUPS + "/{group:str}/delete", opt=needs("builder"))
async def remove_group(request: Request, group: FromPath[str]) -> Page:
    await groups.delete_group(request.here, group)
    return _back(request, "Deleted.")
