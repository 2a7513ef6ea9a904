"""A member's Inbox with the forms addressed to them, notification groups, and the Outbox."""

import re

from litestar import HttpMethod, Response, get, post, route
from litestar.params import FromPath

from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import editables
from headrace.features.forms import answers
from headrace.features.mail import outbox
from headrace.features.notifications import groups, notices
from headrace.features.notifications.schemas import GroupFields, PreferenceFields
from headrace.web.html.rendering import SOLUTION, Page, nav, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import Cursor
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.forms import show_or_answer

_PAGE_SIZE = 50
_FORM = SOLUTION + "/runs/{run_id:str}/forms/{form_id:str}"
_GROUPS = SOLUTION + "/notification-groups"


@get(
    SOLUTION + "/inbox",
    opt=needs("viewer")
    | edits(editables.NOTICE_PREFERENCE)
    | nav("Inbox", "inbox", "Monitoring", 30),
)
async def inbox(request: Request, after: Cursor = "", before: Cursor = "") -> Page:
    here = request.here
    return render(
        request,
        "inbox/inbox.html",
        forms=await answers.waiting_for(here, after, _PAGE_SIZE + 1),
        notices=await notices.list_notices(here, before, _PAGE_SIZE + 1),
        preference=await notices.preference_of(here),
        size=_PAGE_SIZE,
    )


@post(SOLUTION + "/inbox/read", opt=needs("viewer"))
async def read_notices(request: Request, up_to: Cursor = "") -> Page:
    await notices.mark_read(request.here, up_to)
    return redirect(request, f"{request.here.path}/inbox")


@post(SOLUTION + "/inbox/preference", opt=needs("viewer") | edits(editables.NOTICE_PREFERENCE))
async def choose_emails(request: Request) -> Page:
    fields = validate(PreferenceFields, dict(await request.form_data()))
    await notices.set_preference(request.here, fields.email)
    return redirect(request, f"{request.here.path}/inbox", "Saved.")


@route(_FORM, http_method=[HttpMethod.GET, HttpMethod.POST], opt=needs("viewer"), status_code=200)
async def own_form(request: Request, run_id: FromPath[str], form_id: FromPath[str]) -> Page:
    form, who = await answers.addressed(request.here, run_id, form_id)
    return await show_or_answer(request, form, who, f"{request.here.path}/runs/{run_id}")


def _to_groups(request: Request, toast: str) -> Page:
    return redirect(request, f"{request.here.path}/notification-groups", toast)


async def _save_group(request: Request, slug: str) -> Page:
    written = re.split(r"[\n,;]", (await request.form_data())["recipients"])
    recipients = [each for each in map(str.strip, written) if each]
    fields = validate(GroupFields, {"recipients": recipients})
    await groups.save_group(request.here, slug, fields.recipients)
    return _to_groups(request, "Saved.")


@get(_GROUPS, opt=needs("viewer") | nav("Notification groups", "users", "Resources", 90))
async def group_list(request: Request) -> Page:
    return render(request, "groups/list.html", groups=await groups.list_groups(request.here))


@post(_GROUPS, opt=needs("builder"))
async def add_group(request: Request) -> Page:
    slug = (await request.form_data())["slug"].strip()
    for group in await groups.list_groups(request.here):
        if slug in group.slugs:
            raise group.name_taken(slug, "a group named")
    return await _save_group(request, slug)


@post(_GROUPS + "/{group:str}", opt=needs("builder") | edits(editables.GROUP))
async def change_group(request: Request, group: FromPath[str]) -> Page:
    return await _save_group(request, group)


@post(_GROUPS + "/{group:str}/delete", opt=needs("builder") | edits(editables.GROUP))
async def remove_group(request: Request, group: FromPath[str]) -> Page:
    await groups.delete_group(request.here, group)
    return _to_groups(request, "Deleted.")


_MAIL = SOLUTION + "/outbox/{mail_id:str}"
_SANDBOX = {
    "content-security-policy": (
        "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
        "style-src 'unsafe-inline'; img-src data:; form-action 'none'; frame-ancestors 'self'"
    ),
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


@get(SOLUTION + "/outbox", opt=needs("admin") | nav("Outbox", "send", "Monitoring", 40))
async def outbox_list(request: Request, cursor: Cursor = "") -> Page:
    found = await outbox.list_mail(request.here, cursor, _PAGE_SIZE + 1)
    return render(
        request, "outbox/list.html", mails=found[:_PAGE_SIZE], more=len(found) > _PAGE_SIZE
    )


@get(_MAIL, opt=needs("admin"))
async def outbox_mail(request: Request, mail_id: FromPath[str]) -> Page:
    row, mail = await outbox.read_mail(request.here, mail_id)
    return render(request, "outbox/mail.html", row=row, mail=mail)


@get(_MAIL + "/html", opt=needs("admin"))
async def outbox_html(request: Request, mail_id: FromPath[str]) -> Page:
    """A flow's author wrote this HTML, so it is sandboxed: no scripts, and its own origin."""
    _, mail = await outbox.read_mail(request.here, mail_id)
    html = f'<!doctype html><base target="_blank">{mail.html or ""}'
    return Response(html, media_type="text/html", headers=_SANDBOX)


@post(_MAIL + "/send", opt=needs("admin"))
async def outbox_send(request: Request, mail_id: FromPath[str]) -> Page:
    await outbox.send_mail(request.here, mail_id)
    return redirect(request, f"{request.here.path}/outbox", "The mail is on its way.")


@post(_MAIL + "/delete", opt=needs("admin"))
async def outbox_delete(request: Request, mail_id: FromPath[str]) -> Page:
    await outbox.delete_mail(request.here, mail_id)
    return redirect(request, f"{request.here.path}/outbox", "Deleted.")
