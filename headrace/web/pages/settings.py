"""Settings: the Solution, its alert addresses, API tokens, the tenant and the audit log."""

import re
from dataclasses import replace

from litestar import get, post
from litestar.params import FromPath
from litestar.response import Stream

from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import deletion, editables, quota_use
from headrace.features.administration.account_schemas import TokenFields
from headrace.features.administration.tenant_schemas import RetentionFields, serialize_audit_entry
from headrace.features.alerts import addresses
from headrace.features.alerts.addresses import AlertFields, alert_addresses
from headrace.features.retention import pruner
from headrace.tenants import audit, solutions, tokens
from headrace.tenants.scope import ROLES, Scope
from headrace.web.html.rendering import SOLUTION, TENANT, Page, nav, redirect, render
from headrace.web.http.request import UNLIMITED, WHOLE_TENANT, Request, needs
from headrace.web.http.responses import Cursor
from headrace.web.middleware.auditing import audited
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.downloads import audit_csv, tenant_archive
from headrace.web.shared.query_filters import AUDIT_FILTER, AuditQuery

SETTINGS = SOLUTION + "/settings"
TENANT_ADMIN = needs("admin") | WHOLE_TENANT
_PAGE_SIZE = 50


@get(
    SETTINGS,
    opt=needs("viewer") | edits(editables.RETENTION) | nav("Solution", "box", "Settings", 10),
)
async def solution_settings(request: Request) -> Page:
    days = await pruner.days_of(request.here.platform, request.here.solution.id)
    return render(request, "settings/solution.html", days=days, most_days=pruner.MAX_DAYS)


@post(SETTINGS, opt=needs("admin") | edits(editables.SOLUTION) | UNLIMITED)
async def rename_solution(request: Request) -> Page:
    here = request.here
    await solutions.put_solution(here, here.solution.slug, (await request.form_data())["name"])
    return redirect(request, f"{here.path}/settings", "Saved.")


@post(SETTINGS + "/retention", opt=needs("admin") | edits(editables.RETENTION))
async def set_retention(request: Request) -> Page:
    fields = validate(RetentionFields, dict(await request.form_data()))
    await pruner.set_days(request.here, fields.days)
    return redirect(request, f"{request.here.path}/settings", "Saved.")


@post(SETTINGS + "/delete", opt=needs("admin") | UNLIMITED)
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


@get(SETTINGS + "/tokens", opt=TENANT_ADMIN | nav("API tokens", "key-round", "Settings", 50))
async def token_list(request: Request) -> Page:
    return await _token_page(request)


@post(SETTINGS + "/tokens", opt=TENANT_ADMIN, status_code=200)
async def create_token(request: Request) -> Page:
    fields = validate(TokenFields, {k: v for k, v in (await request.form_data()).items() if v})
    _, token = await tokens.create(request.here, **fields.model_dump())
    return await _token_page(request, token)


@post(SETTINGS + "/tokens/{token_id:str}/revoke", opt=TENANT_ADMIN)
async def revoke_token(request: Request, token_id: FromPath[str]) -> Page:
    await tokens.revoke(request.here, token_id)
    return redirect(request, f"{request.here.path}/settings/tokens", "The token is revoked.")


@get(
    SETTINGS + "/alerts",
    opt=needs("viewer") | edits(editables.ALERT_ADDRESSES) | nav("Alerts", "bell", "Settings", 20),
)
async def alert_settings(request: Request) -> Page:
    return render(request, "settings/alerts.html", addresses=await alert_addresses(request.here))


@post(SETTINGS + "/alerts", opt=needs("admin") | edits(editables.ALERT_ADDRESSES))
async def save_alert_settings(request: Request) -> Page:
    written = re.findall(r"[^\s,;][^\n\r,;]*", (await request.form_data())["emails"])
    fields = validate(AlertFields, {"emails": written})
    await addresses.set_for_solution(request.here, fields.emails)
    return redirect(request, f"{request.here.path}/settings/alerts", "Saved.")


def _audit_scope(here: Scope) -> Scope:
    """The tenant, or the Solution for an admin of that alone."""
    return here if here.limits else replace(here, within=None)


@get(SETTINGS + "/tenant", opt=TENANT_ADMIN | nav("Tenant", "building", "Settings", 70))
async def tenant_settings(request: Request) -> Page:
    return render(
        request, "settings/tenant.html", tenant=await quota_use.tenant_details(request.here)
    )


@get(TENANT + "/export", opt=needs("owner") | audited("export_tenant"))
async def export_tenant(request: Request) -> Stream:
    return tenant_archive(request.here)


@post(TENANT + "/delete", opt=needs("owner"))
async def delete_tenant(request: Request) -> Page:
    posted = await request.form_data()
    await deletion.delete_tenant(request.engine, request.here, posted["confirm"])
    return redirect(request, "/", f"Deleted {request.here.tenant.name}.")


@get(
    SETTINGS + "/audit",
    opt=needs("admin") | nav("Audit log", "scroll-text", "Settings", 60),
    dependencies=AUDIT_FILTER,
)
async def audit_log(request: Request, wanted: AuditQuery, cursor: Cursor = "") -> Page:
    scope = _audit_scope(request.here)
    found = await audit.entries(scope, wanted, cursor, _PAGE_SIZE + 1)
    living = await solutions.solutions_of(scope)
    names = {each.id: each.name for each in living}
    return render(
        request,
        "settings/audit.html",
        entries=[
            serialize_audit_entry(each) | {"within": names.get(each.within_id or "")}
            for each in found[:_PAGE_SIZE]
        ],
        more=len(found) > _PAGE_SIZE,
        wanted=wanted,
        given={key: value for key, value in request.query_params.items() if key != "cursor"},
        actions=await audit.actions_of(scope),
        solutions={} if scope.within else {each.slug: each.name for each in living},
    )


@get(SETTINGS + "/audit.csv", opt=needs("admin"), dependencies=AUDIT_FILTER)
async def download_audit_log(request: Request, wanted: AuditQuery) -> Stream:
    return await audit_csv(_audit_scope(request.here), wanted)
