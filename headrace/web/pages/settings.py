"""Settings: the Solution's name, retention and deletion, and API tokens."""

from litestar import get, post
from litestar.params import FromPath

from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import deletion
from headrace.features.administration.account_schemas import TokenFields
from headrace.features.administration.tenant_schemas import RetentionFields
from headrace.features.retention import pruner
from headrace.tenants import solutions, tokens
from headrace.tenants.scope import ROLES
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import WHOLE_TENANT, needs
from headrace.web.http.request import Request

SETTINGS = SOLUTION + "/settings"
_ADMIN = needs("admin") | WHOLE_TENANT


@get(SETTINGS, opt=needs("viewer") | nav("Solution", "box", "Settings", 10))
async def solution_settings(request: Request) -> Page:
    days = await pruner.days_of(request.here.platform, request.here.solution.id)
    return render(request, "settings/solution.html", days=days, most_days=pruner.MOST_DAYS)


@post(SETTINGS, opt=needs("admin"))
async def rename_solution(request: Request) -> Page:
    here = request.here
    await solutions.put_solution(here, here.solution.slug, (await request.form_data())["name"])
    return redirect(request, f"{here.path}/settings", "Saved.")


@post(SETTINGS + "/retention", opt=needs("admin"))
async def set_retention(request: Request) -> Page:
    fields = validate(RetentionFields, dict(await request.form_data()))
    await pruner.set_days(request.here, fields.days)
    return redirect(request, f"{request.here.path}/settings", "Saved.")


@post(SETTINGS + "/delete", opt=needs("admin"))
async def delete_solution(request: Request) -> Page:
    here = request.here
    await deletion.delete_solution(request.engine, here, (await request.form_data())["confirm"])
    return redirect(request, f"/t/{here.tenant.slug}", f"Deleted {here.solution.name}.")


async def _token_page(request: Request, issued: str | None = None) -> Page:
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
async def token_list(request: Request) -> Page:
    return await _token_page(request)


@post(SETTINGS + "/tokens", opt=_ADMIN, status_code=200)
async def create_token(request: Request) -> Page:
    fields = validate(TokenFields, {k: v for k, v in (await request.form_data()).items() if v})
    async with request.here.transaction() as tx:
        _, token = await tokens.issue(request.here, tx, **fields.model_dump())
    return await _token_page(request, token)


@post(SETTINGS + "/tokens/{token_id:str}/revoke", opt=_ADMIN)
async def revoke_token(request: Request, token_id: FromPath[str]) -> Page:
    await tokens.revoke(request.here, token_id)
    return redirect(request, f"{request.here.path}/settings/tokens", "The token is revoked.")
