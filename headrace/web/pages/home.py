"""Finding one's way: the start page, the switcher and Ctrl-K."""

from litestar import get, post

from headrace.features.monitoring.flow_list import flow_summaries
from headrace.tenants import members, solutions
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, TENANT
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call
from headrace.web.search import resources_of

_LAST_PLACE = "headrace_place"
"""A cookie that the pages set: the slugs of the tenant and the Solution last seen."""


def _last_place(request: Call) -> tuple[str, str]:
    tenant, _, solution = request.cookies.get(_LAST_PLACE, "").partition("/")
    return tenant, solution


@get("/", opt=needs("person"))
async def home(request: Call) -> Page:
    slugs = [t.slug for t in await solutions.tenants_of(request.engine.platform, request.person)]
    if not slugs:
        return redirect(request, "/account")
    last = _last_place(request)[0]
    return redirect(request, f"/t/{last if last in slugs else slugs[0]}")


@get(TENANT, opt=needs("viewer"))
async def tenant_home(request: Call) -> Page:
    slugs = [solution.slug for solution in await solutions.solutions_of(request.here)]
    if not slugs:
        return redirect(
            request, "/account", f"No Solution of {request.here.tenant.name} is open to you."
        )
    last = _last_place(request)[1]
    return redirect(request, f"{request.here.path}/s/{last if last in slugs else slugs[0]}/flows")


@get([TENANT + "/places/{view:str}", SOLUTION + "/places/{view:str}"], opt=needs("viewer"))
async def places(request: Call) -> Page:
    """The inside of the switcher or of Ctrl-K, loaded when it opens."""
    here, jumping = request.here, request.path_params["view"] == "jump"
    return render(
        request,
        "shell/jump.html" if jumping else "shell/switcher.html",
        tenants=await solutions.tenants_of(here.platform, request.person),
        may_found=members.may_found(here.platform, request.person),
        solutions=await solutions.solutions_of(here),
        flows=await flow_summaries(here) if jumping and here.within else [],
        resources=await resources_of(here) if jumping and here.within else [],
    )


@post(TENANT + "/solutions", opt=needs("admin"))
async def create_solution(request: Call) -> Page:
    made = await solutions.create_solution(request.here, (await request.typed())["name"])
    return redirect(request, f"{request.here.path}/s/{made.slug}/flows", f"Created {made.name}.")
