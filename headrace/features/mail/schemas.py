"""Response schemas for the Outbox."""

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.engine.declarations.fields import Timestamp
from headrace.features.mail.mailer import State


class UnsentMail(TypedDict):
    id: str
    run_id: str | None
    state: State
    reason: str | None
    recipients: list[str]
    subject: str
    created_at: Timestamp


class WholeMail(UnsentMail):
    text: str
    html: str | None


def serialize_mail(row: Row) -> dict[str, Json]:
    shown = {key: row[key] for key in ("id", "run_id", "state", "reason", "subject")}
    recipients = row["recipients"].split(", ")
    return shown | {"recipients": recipients, "created_at": iso(row["created_at"])}
