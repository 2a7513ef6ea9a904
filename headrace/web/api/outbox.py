"""The Outbox: mail that has not gone out."""

from litestar import delete, get, post
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.features.mail import outbox
from headrace.features.mail.mailer import State
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

_OUTBOX = "/solutions/{solution:str}/outbox"


class UnsentMail(TypedDict):
    id: str
    run_id: str | None
    state: State
    reason: str | None
    recipients: list[str]
    subject: str
    created_at: Moment


class WholeMail(UnsentMail):
    text: str
    html: str | None


def _shown(row: Row) -> dict[str, Json]:
    shown = {key: row[key] for key in ("id", "run_id", "state", "reason", "subject")}
    recipients = row["recipients"].split(", ")
    return shown | {"recipients": recipients, "created_at": iso(row["created_at"])}


@get(_OUTBOX, opt=needs("admin"), gives=Page[UnsentMail])
async def list_unsent_mail(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the mail that is held, waiting or given up, newest first."""
    found = await outbox.list_mail(request.here, cursor, limit + 1)
    return page(found, limit, _shown, lambda row: row["id"])


@get(_OUTBOX + "/{mail_id:str}", opt=needs("admin"), gives=WholeMail)
async def read_unsent_mail(request: Call, mail_id: FromPath[str]) -> Answer:
    """Read a mail."""
    row, mail = await outbox.read_mail(request.here, mail_id)
    return answer(_shown(row) | {"text": mail.text, "html": mail.html})


@post(_OUTBOX + "/{mail_id:str}/send", opt=needs("admin"), status_code=204)
async def send_unsent_mail(request: Call, mail_id: FromPath[str]) -> None:
    """Queue a mail that was held or given up."""
    await outbox.send_mail(request.here, mail_id)


@delete(_OUTBOX + "/{mail_id:str}", opt=needs("admin"))
async def delete_unsent_mail(request: Call, mail_id: FromPath[str]) -> None:
    """Delete a mail, so that it is never sent."""
    await outbox.delete_mail(request.here, mail_id)
