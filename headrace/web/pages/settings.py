"""Settings: the Solution's name, retention and deletion, and API tokens."""

from litestar import get, post
from litestar.params import FromPath

from headrace.features.administration import deletion
from headrace.features.retention import pruner
from headrace.tenants import solutions, tokens
from headrace.tenants.scope import ROLES
from headrace.web.api.solutions import RetentionFields
from headrace.web.api.tokens import TokenFields
from headrace.web.guard import WHOLE_TENANT, needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked

SETTINGS = SOLUTION + "/settings"
_ADMIN = needs("admin") | WHOLE_TENANT


@get(SETTINGS, opt=needs("viewer") | nav("Solution", "box", "Settings", 10))
async def solution_settings(request: Call) -> Page:
    days = await pruner.days_of(request.here.platform, request.here.solution.id)
    return render(request, "settings/solution.html", days=days, most_days=pruner.MOST_DAYS)


@post(SETTINGS, opt=needs("admin"))
async def rename_solution(request: Call) -> Page:
    here = request.here
    await solutions.put_solution(here, here.solution.slug, (await request.typed())["name"])
    return redirect(request, f"{here.path}/settings", "Saved.")


@post(SETTINGS + "/retention", opt=needs("admin"))
async def set_retention(request: Call) -> Page:
    fields = checked(RetentionFields, dict(await request.typed()))
    await pruner.set_days(request.here, fields.days)
    return redirect(request, f"{request.here.path}/settings", "Saved.")


@post(SETTINGS + "/delete", opt=needs("admin"))
async def delete_solution(request: Call) -> Page:
    here = request.here
    await deletion.delete_solution(request.engine, here, (await request.typed())["confirm"])
    return redirect(request, f"/t/{here.tenant.slug}", f"Deleted {here.solution.name}.")


async def _token_page(request: Call, issued: str | None = None) -> Page:
    here = request.here
    return render(
        request,
        "settings/tokens.html",
        tokens=await tokens.tokens_of(here),
        solutions={each.slug: each.name for each in await solutions.solutions_of(here)},
        roles=list(filter(here.can, ROLES)),
        now=here.platform.clock.now(),
        issued=issued,
    )


@get(SETTINGS + "/tokens", opt=_ADMIN | nav("API tokens", "key-round", "Settings", 50))
async def token_list(request: Call) -> Page:
    return await _token_page(request)


@post(SETTINGS + "/tokens", opt=_ADMIN, status_code=200)
async def create_token(request: Call) -> Page:
    fields = checked(TokenFields, {k: v for k, v in (await request.typed()).items() if v})
    async with request.here.transaction() as tx:
        _, token = await tokens.issue(request.here, tx, **fields.model_dump())
    return await _token_page(request, token)


@post(SETTINGS + "/tokens/{token_id:str}/revoke", opt=_ADMIN)
async def revoke_token(request: Call, token_id: FromPath[str]) -> Page:
    await tokens.revoke(request.here, token_id)
    return redirect(request, f"{request.here.path}/settings/tokens", "The token is revoked.")
