"""The Solution's alert addresses, and the platform admin's view of production failures."""

import re

from litestar import get, post
from litestar.params import FromQuery

from headrace.features.alerts import addresses, production
from headrace.web.api.alerts import AlertFields, alert_addresses
from headrace.web.guard import needs
from headrace.web.navigation import nav
from headrace.web.pages.settings import SETTINGS
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked

_A_PAGE = 50


@get(SETTINGS + "/alerts", opt=needs("viewer") | nav("Alerts", "bell", "Settings", 20))
async def alert_settings(request: Call) -> Page:
    shown = await alert_addresses(request.here)
    return render(request, "settings/alerts.html", addresses=shown)


@post(SETTINGS + "/alerts", opt=needs("admin"))
async def save_alert_settings(request: Call) -> Page:
    written = re.findall(r"[^\s,;][^\n\r,;]*", (await request.typed())["emails"])
    await addresses.set_for_solution(request.here, checked(AlertFields, {"emails": written}).emails)
    return redirect(request, f"{request.here.path}/settings/alerts", "Saved.")


@get("/platform/failures", opt=needs("platform_admin"))
async def production_failures(request: Call, cursor: FromQuery[str] = "") -> Page:
    found = await production.list_failures(request.engine.platform.db.pool, cursor, _A_PAGE + 1)
    shown = {"failures": found[:_A_PAGE], "more": len(found) > _A_PAGE}
    return render(request, "platform/failures.html", 200, **shown)
