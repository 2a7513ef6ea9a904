"""The Outbox: mail that has not gone out."""

from litestar import delete, get, post
from litestar.params import FromPath

from headrace.features.mail import outbox
from headrace.features.mail.outbox import UnsentMail, UnsentMailDetail, serialize_mail
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond

_OUTBOX = SOLUTION + "/outbox"


@get(_OUTBOX, opt=needs("admin"), returns=Page[UnsentMail])
async def list_unsent_mail(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List the mail that is held, waiting or given up, newest first."""
    found = await outbox.list_mail(request.here, cursor, limit + 1)
    return paginate(found, limit, serialize_mail, lambda row: row["id"])


@get(_OUTBOX + "/{mail_id:str}", opt=needs("admin"), returns=UnsentMailDetail)
async def read_unsent_mail(request: Request, mail_id: FromPath[str]) -> ApiResponse:
    """Read a mail."""
    row, mail = await outbox.read_mail(request.here, mail_id)
    return respond(serialize_mail(row) | {"text": mail.text, "html": mail.html})


@post(_OUTBOX + "/{mail_id:str}/send", opt=needs("admin"), status_code=204)
async def send_unsent_mail(request: Request, mail_id: FromPath[str]) -> None:
    """Queue a mail that was held or given up."""
    await outbox.send_mail(request.here, mail_id)


@delete(_OUTBOX + "/{mail_id:str}", opt=needs("admin"))
async def delete_unsent_mail(request: Request, mail_id: FromPath[str]) -> None:
    """Delete a mail, so that it is never sent."""
    await outbox.delete_mail(request.here, mail_id)
