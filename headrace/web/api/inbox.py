"""Forms, and a member's notices."""

from typing import Literal

from litestar import get, post, put
from litestar.params import FromPath, FromQuery
from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import drafts
from headrace.features.forms import answers, form_trigger_runs
from headrace.features.forms.answers import Asked
from headrace.features.notifications import notices
from headrace.web.api.flows import F
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

_INBOX = "/solutions/{solution:str}/inbox"
_FORMS = "/runs/{run_id:str}/forms"


class AnswerFields(Config):
    values: dict[str, Json] = Field({})
    button: str | None = None
    """Needed if the form has several."""


class FormAnswer(TypedDict):
    values: dict[str, Json]
    button: str | None
    submitted_by: str
    submitted_at: Moment


class Form(TypedDict):
    id: str
    run_id: str
    step: str
    state: Literal["queued", "open", "answered", "expired", "cancelled"]
    answer: FormAnswer | None
    to: list[str]
    title: str
    html: str
    fields: list[dict[str, Json]]
    buttons: list[dict[str, Json]]
    opened_at: Moment | None
    expires_at: Moment | None


class FormAddress(TypedDict):
    url: str


class Notice(TypedDict):
    id: str
    run_id: str | None
    source: str
    level: str
    message: str
    created_at: Moment
    read_at: Moment | None


class PreferenceFields(Config):
    email: notices.Preference
    """Which notices also come by email."""


@get(_FORMS, opt=needs("viewer"), gives=Page[Form])
async def list_forms(
    request: Call, run_id: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List a run's forms, oldest first."""
    found = await answers.forms_of(request.here, run_id, cursor, limit + 1)
    return page(found, limit, Asked.public, lambda form: form.id)


@post(_FORMS + "/{form_id:str}", opt=needs("viewer"), takes=AnswerFields, gives=FormAnswer)
async def answer_form(request: Call, run_id: FromPath[str], form_id: FromPath[str]) -> Answer:
    """Answer a form that is addressed to you. It is 410 once the form is closed."""
    form, who = await answers.addressed(request.here, run_id, form_id)
    form.require_open()
    fields = await request.fields(AnswerFields)
    given = form.content.json_answer(fields.values, fields.button)
    return answer(await answers.submit(request.engine, form, who, given), 201)


@get(F + "/form", opt=needs("builder"), gives=FormAddress)
async def get_form_address(request: Call, flow: FromPath[str]) -> Answer:
    """Get the address of a flow's standing form. It works while a `form` trigger is enabled."""
    found = await drafts.get_flow(request.here, flow)
    return answer(FormAddress(url=form_trigger_runs.form_url(request.here, found)))


@post(F + "/form/rotate", opt=needs("builder"), status_code=200, gives=FormAddress)
async def rotate_form(request: Call, flow: FromPath[str]) -> Answer:
    """Give a flow's standing form a new address. The old one stops working at once."""
    rotated = await form_trigger_runs.rotate_form(request.here, flow)
    return answer(FormAddress(url=form_trigger_runs.form_url(request.here, rotated)))


@get(_INBOX + "/forms", opt=needs("viewer"), gives=Page[Form])
async def list_own_forms(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the open forms that are addressed to you, oldest first."""
    found = await answers.waiting_for(request.here, cursor, limit + 1)
    return page(found, limit, Asked.public, lambda form: form.id)


def _notice(row: Row) -> dict[str, Json]:
    return dict(row) | {key: row[key] and iso(row[key]) for key in ("created_at", "read_at")}


@get(_INBOX + "/notices", opt=needs("viewer"), gives=Page[Notice])
async def list_notices(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List your notices, newest first. This needs a sign-in: a token has none."""
    found = await notices.list_notices(request.here, cursor, limit + 1)
    return page(found, limit, _notice, lambda row: row["id"])


@post(_INBOX + "/notices/read", opt=needs("viewer"), status_code=204)
async def mark_notices_read(request: Call, up_to: FromQuery[str] = "") -> None:
    """Mark your notices as read, or those up to the one with this id."""
    await notices.mark_read(request.here, up_to)


@put(_INBOX + "/preference", opt=needs("viewer"), takes=PreferenceFields, status_code=204)
async def set_notice_preference(request: Call) -> None:
    """Choose which of this Solution's notices you also get by email."""
    await notices.prefer(request.here, (await request.fields(PreferenceFields)).email)
