"""The sidebar. A page declares its own entry: `opt=needs("viewer") | nav("Runs", "list", ...)`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

from litestar.handlers import HTTPRouteHandler

from headrace.features.analytics.overview import needing_attention
from headrace.tenants.scope import ROLES, Role, Scope
from headrace.web.http.request import Request

TENANT = "/t/{tenant:str}"
SOLUTION = TENANT + "/s/{solution:str}"
FLOW = SOLUTION + "/flows/{flow:str}"

Group: TypeAlias = Literal[
    "", "Executors", "Monitoring", "Resources", "Gateway", "Manage", "Settings"
]
"""The entries of `Settings` are the tabs of the Settings page."""
GROUPS: tuple[Group, ...] = get_args(Group)


@dataclass(frozen=True, slots=True)
class Entry:
    label: str
    icon: str
    group: Group
    order: int
    href: str = ""
    role: Role = "viewer"
    whole_tenant: bool = False
    current: bool = False


def nav(label: str, icon: str, group: Group = "", order: int = 50) -> dict[str, Any]:
    """For a handler whose path has no parameter but the tenant and the Solution."""
    return {"nav": Entry(label, icon, group, order)}


def sidebar_entries(handlers: Iterable[HTTPRouteHandler]) -> list[Entry]:
    entries = [
        replace(
            handler.opt["nav"],
            href=re.sub(r":\w+}", "}", min(handler.paths, key=len)),
            role=handler.opt["needs"] if handler.opt["needs"] in ROLES else "viewer",
            whole_tenant="whole_tenant" in handler.opt,
        )
        for handler in handlers
        if "nav" in handler.opt
    ]
    return sorted(entries, key=lambda entry: (GROUPS.index(entry.group), entry.order, entry.label))


def menu(declared: list[Entry], here: Scope, path: str) -> dict[Group, list[Entry]]:
    """The entries that this person may open, by group, with the one that `path` is under marked."""
    slugs = {"tenant": here.tenant.slug, "solution": here.within and here.within.slug}
    entries = [
        replace(entry, href=entry.href.format_map(slugs))
        for entry in declared
        if here.can(entry.role) and (here.within or "{solution}" not in entry.href)
        if not (entry.whole_tenant and here.limits)
    ]
    above = [each.href for each in entries if f"{path}/".startswith(f"{each.href}/")]
    nearest = max(above, key=len, default="")
    groups: dict[Group, list[Entry]] = {}
    for entry in entries:
        current = entry.href == nearest and (nearest != here.path or path == nearest)
        groups.setdefault(entry.group, []).append(replace(entry, current=current))
    return groups


async def count_for_sidebar(request: Request) -> None:
    """Runs between the guard and a page's handler, because rendering cannot wait for a query."""
    if request.method == "GET" and {"tenant", "solution"} <= request.path_params.keys():
        request.needing_attention = await needing_attention(request.here)
