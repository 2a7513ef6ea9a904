"""Forms and ViewPorts. The address is the credential."""

import secrets
from typing import Any

from litestar import HttpMethod, get, route
from litestar.params import FromPath
from litestar.response import Stream

from headrace.base import data
from headrace.base.errors import Invalid, NotFound, TooLarge, TooMany
from headrace.features.files.sources import find_by_reference
from headrace.features.forms import answers, form_trigger_runs, viewports
from headrace.features.forms.content import FormContent
from headrace.web.html.rendering import Page, render
from headrace.web.http.request import Request, needs
from headrace.web.shared.downloads import attachment
from headrace.web.shared.forms import form_page, form_values, show_or_answer

_METHODS = [HttpMethod.GET, HttpMethod.HEAD, HttpMethod.POST]


@route("/forms/{token:str}", http_method=_METHODS, opt=needs("visitor"), status_code=200)
async def form_at(request: Request, token: FromPath[str]) -> Page:
    if found := await answers.by_link(request.platform.db.pool, token):
        return await show_or_answer(request, *found)
    return await _trigger_form(request, token)


async def _trigger_form(request: Request, address: str) -> Page:
    target = await form_trigger_runs.find_target(request.engine, address)
    config, visit = target.version.trigger, secrets.token_urlsafe(12)
    form_content = await FormContent.of(config, [])
    shown: Any = {
        "form_content": form_content,
        "sender": target.version.scope.tenant.name,
        "back": "",
    }
    if request.method != "POST":
        return form_page(request, form=None, visit=visit, **shown)
    posted = await form_values(request)
    try:
        answer = form_content.typed_answer(posted)
        await form_trigger_runs.start(
            request.engine, target, answer["values"], "".join(posted.get("$visit", ()))
        )
    except (Invalid, TooLarge, TooMany) as refusal:
        page = form_page(request, posted, refusal, form=None, visit=visit, **shown)
        if isinstance(refusal, TooMany):
            page.set_header("retry-after", str(refusal.details["retry_after"]))
        return page
    return render(request, "forms/thanks.html", answer=answer, thanks=config.thanks, **shown)


@get("/view/{token:str}", opt=needs("visitor"))
async def viewport_at(request: Request, token: FromPath[str]) -> Page:
    found = await viewports.find(request.platform.db.pool, token)
    file, sender = found["file"] and data.decode(found["file"]), found["tenant_name"]
    return render(request, "forms/viewport.html", viewport=found, file=file, sender=sender)


@get("/view/{token:str}/file", opt=needs("visitor"))
async def viewport_file(request: Request, token: FromPath[str]) -> Stream:
    found = await viewports.find(request.platform.db.pool, token)
    if not found["file"]:
        raise NotFound("This document has no file.")
    version = await request.engine.versions.get(found["version_id"])
    return await attachment(find_by_reference(version.scope, data.decode(found["file"])))
