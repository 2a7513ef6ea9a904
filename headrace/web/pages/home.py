"""The start page, the Solution switcher and the Ctrl-K search."""

from litestar import get, post
from sqlalchemy import literal, union_all
from sqlmodel import col, select

from headrace.base.columns import Resource
from headrace.base.names import plural_path
from headrace.features.monitoring.flow_list import flow_summaries
from headrace.tenants import members, solutions
from headrace.tenants.scope import Scope
from headrace.web.html.rendering import SOLUTION, TENANT, Page, redirect, render
from headrace.web.http.request import Request, needs

_LAST_VISITED_COOKIE = "headrace_place"
"""A cookie that the pages set: the slugs of the tenant and the Solution last seen."""


def _last_visited(request: Request) -> tuple[str, str]:
    tenant, _, solution = request.cookies.get(_LAST_VISITED_COOKIE, "").partition("/")
    return tenant, solution


@get("/", opt=needs("person"))
async def home(request: Request) -> Page:
    slugs = [t.slug for t in await solutions.tenants_of(request.platform, request.person)]
    if not slugs:
        return redirect(request, "/account")
    last = _last_visited(request)[0]
    return redirect(request, f"/t/{last if last in slugs else slugs[0]}")


@get(TENANT, opt=needs("viewer"))
async def tenant_home(request: Request) -> Page:
    slugs = [solution.slug for solution in await solutions.solutions_of(request.here)]
    if not slugs:
        message = f"No Solution of {request.here.tenant.name} is open to you."
        return redirect(request, "/account", message)
    last = _last_visited(request)[1]
    return redirect(request, f"{request.here.path}/s/{last if last in slugs else slugs[0]}/flows")


@get([TENANT + "/places/{view:str}", SOLUTION + "/places/{view:str}"], opt=needs("viewer"))
async def places(request: Request) -> Page:
    """The contents of the switcher or the Ctrl-K dialog, loaded when it opens."""
    here, is_search = request.here, request.path_params["view"] == "jump"
    return render(
        request,
        "shell/jump.html" if is_search else "shell/switcher.html",
        tenants=await solutions.tenants_of(here.platform, request.person),
        may_create_tenant=members.may_create_tenant(here.platform, request.person),
        solutions=await solutions.solutions_of(here),
        flows=await flow_summaries(here) if is_search and here.within else [],
        resources=await resources_of(here) if is_search and here.within else [],
    )


@post(TENANT + "/solutions", opt=needs("admin"))
async def create_solution(request: Request) -> Page:
    created = await solutions.create_solution(request.here, (await request.form_data())["name"])
    to = f"{request.here.path}/s/{created.slug}/flows"
    return redirect(request, to, f"Created {created.name}.")


_KINDS_WITH_A_PAGE = (
    "agent",
    "bot",
    "connection",
    "endpoint",
    "fact base",
    "file store",
    "identity",
    "integration",
    "launchpad",
    "variable",
)
_MAX_PER_KIND = 200


async def resources_of(scope: Scope) -> list[tuple[str, str]]:
    """The list page's path and the slug of each resource, for the Ctrl-K search."""
    queries = [
        select(literal(f"{scope.path}/{plural_path(kind)}"), table.slug)
        .where(table.solution_id == scope.solution.id)
        .order_by(col(table.slug))
        .limit(_MAX_PER_KIND)
        for kind in _KINDS_WITH_A_PAGE
        for table in [Resource.of_kind(kind)]
    ]
    async with scope.transaction() as tx:
        rows = await tx.orm.exec(select(*union_all(*queries).subquery().c))
        return [(address, slug) for address, slug in rows]
