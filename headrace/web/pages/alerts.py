"""The Solution's alert addresses, and the platform admin's view of production failures."""

import re

from litestar import get, post
from litestar.params import FromQuery

from headrace.engine.declarations.field_errors import validate
from headrace.features.alerts import addresses, production
from headrace.features.alerts.schemas import AlertFields, alert_addresses
from headrace.web.html.navigation import nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.pages.settings import SETTINGS

_A_PAGE = 50


@get(SETTINGS + "/alerts", opt=needs("viewer") | nav("Alerts", "bell", "Settings", 20))
async def alert_settings(request: Request) -> Page:
    shown = await alert_addresses(request.here)
    return render(request, "settings/alerts.html", addresses=shown)


@post(SETTINGS + "/alerts", opt=needs("admin"))
async def save_alert_settings(request: Request) -> Page:
    written = re.findall(r"[^\s,;][^\n\r,;]*", (await request.form_data())["emails"])
    await addresses.set_for_solution(
        request.here, validate(AlertFields, {"emails": written}).emails
    )
    return redirect(request, f"{request.here.path}/settings/alerts", "Saved.")


@get("/platform/failures", opt=needs("platform_admin"))
async def production_failures(request: Request, cursor: FromQuery[str] = "") -> Page:
    found = await production.list_failures(request.engine.platform.db.pool, cursor, _A_PAGE + 1)
    shown = {"failures": found[:_A_PAGE], "more": len(found) > _A_PAGE}
    return render(request, "platform/failures.html", 200, **shown)
