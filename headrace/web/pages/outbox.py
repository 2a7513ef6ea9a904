"""The Outbox."""

from litestar import Response, get, post
from litestar.params import FromPath

from headrace.features.mail import outbox
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import Cursor

_MAIL = SOLUTION + "/outbox/{mail_id:str}"
_PAGE_SIZE = 50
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
    """An author's HTML, so it gets no script and an origin of its own."""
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
