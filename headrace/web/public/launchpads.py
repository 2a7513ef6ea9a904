"""A LaunchPad's page, for the members of its Identity."""

import secrets
from typing import Any

from litestar import HttpMethod, get, route
from litestar.params import FromPath

from headrace.base.errors import Invalid, TooLarge, TooMany
from headrace.base.names import is_id
from headrace.engine.runs.starting import StaleTarget
from headrace.features.forms import answers
from headrace.features.gateway.launchpad_page import Visit, sheet_of
from headrace.features.gateway.launchpads import pads_of
from headrace.features.gateway.tables import Launchpad
from headrace.features.identities.store import no_such_page, sign_in_path
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.request import Request
from headrace.web.public.end_users import FOR_END_USERS, GO, SignedOut, addressed, visitor
from headrace.web.shared.forms import form_page, show_or_answer, typed_by

_APP = GO + "/apps/{slug:str}"
_FORM = [HttpMethod.GET, HttpMethod.POST]


async def _visit(request: Request) -> Visit:
    scope, row = await addressed(request, Launchpad)
    pad = next(iter(await pads_of(scope, row.slug)), None)
    if pad is None or pad.identity is None:
        raise no_such_page()
    if (user := await visitor(request, scope, pad.identity)) is None:
        raise SignedOut(f"{sign_in_path(scope, pad.identity)}?app={pad.slug}")
    return Visit(request.engine, scope, pad, user)


async def _page(request: Request, page: str, visit: Visit, within: str | None, **more: Any) -> Page:
    scope, pad, user = visit.scope, visit.pad, visit.user
    return render(
        request,
        f"end_users/{page}.html",
        visit=visit,
        sender=scope.tenant.name,
        sign_out=f"{sign_in_path(scope, user.identity)}/sign-out?app={pad.slug}",
        forms=await answers.waiting_through(scope, pad.id, user.email, within),
        **more,
    )


@get(_APP, **FOR_END_USERS)
async def launchpad_home(request: Request) -> Page:
    visit = await _visit(request)
    shown = {"offers": await visit.offers(), "started": await visit.started()}
    return await _page(request, "launchpad", visit, None, **shown)


@route(_APP + "/start/{endpoint:str}", http_method=_FORM, **FOR_END_USERS)
async def launchpad_start(request: Request, endpoint: FromPath[str]) -> Page:
    visit = await _visit(request)
    shown: Any = {"sender": visit.scope.tenant.name, "back": visit.path, "form": None}
    shown["visit"] = secrets.token_urlsafe(12)
    while True:
        sheet = sheet_of(door := await visit.door(endpoint))
        if request.method == "GET":
            return form_page(request, sheet=sheet, **shown)
        typed = await typed_by(request)
        try:
            values = sheet.typed_answer(typed)["values"]
            run_id = await visit.start(door, values, "".join(typed.get("$visit", ())))
        except StaleTarget:
            continue
        except (Invalid, TooLarge, TooMany) as refusal:
            return form_page(request, typed, refusal, sheet=sheet, **shown)
        return redirect(request, f"{visit.path}/runs/{run_id}")


@get(_APP + "/runs/{started:str}", **FOR_END_USERS)
async def launchpad_run(request: Request, started: FromPath[str]) -> Page:
    visit = await _visit(request)
    name, run = await visit.run(started)
    return await _page(request, "run", visit, run.id, name=name, run=run)


@route(_APP + "/forms/{form_id:str}", http_method=_FORM, **FOR_END_USERS)
async def launchpad_form(request: Request, form_id: FromPath[str]) -> Page:
    visit, came_from = await _visit(request), request.query_params.get("run", "")
    form = await answers.addressed_through(visit.scope, visit.pad.id, visit.user.email, form_id)
    back = f"{visit.path}/runs/{came_from}" if is_id(came_from) else visit.path
    return await show_or_answer(request, form, visit.user.email, back)
