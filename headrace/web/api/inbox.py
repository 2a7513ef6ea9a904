"""Forms, and a member's notices."""

from litestar import get, post, put
from litestar.params import FromPath, FromQuery

from headrace.engine.flows import drafts
from headrace.features.administration import editables
from headrace.features.forms import answers, form_trigger_runs
from headrace.features.forms.answers import AnswerFields, Form, FormAddress, FormAnswer, StoredForm
from headrace.features.notifications import notices
from headrace.features.notifications.schemas import Notice, PreferenceFields, serialize_notice
from headrace.web.api.routing import FLOW, RUN, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_INBOX = SOLUTION + "/inbox"
_FORMS = RUN + "/forms"


@get(_FORMS, opt=needs("viewer"), returns=Page[Form])
async def list_forms(
    request: Request, run_id: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List a run's forms, oldest first."""
    found = await answers.forms_of(request.here, run_id, cursor, limit + 1)
    return paginate(found, limit, StoredForm.public, lambda form: form.id)


@post(_FORMS + "/{form_id:str}", opt=needs("viewer"), accepts=AnswerFields, returns=FormAnswer)
async def answer_form(
    request: Request, run_id: FromPath[str], form_id: FromPath[str]
) -> ApiResponse:
    """Answer a form that is addressed to you. It is 410 once the form is closed."""
    form, who = await answers.addressed(request.here, run_id, form_id)
    form.require_open()
    fields = await request.fields(AnswerFields)
    given = form.content.json_answer(fields.values, fields.button)
    return respond(await answers.submit(request.engine, form, who, given), 201)


@get(FLOW + "/form", opt=needs("builder"), returns=FormAddress)
async def get_form_address(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Get the address of a flow's standing form. It works while a `form` trigger is enabled."""
    found = await drafts.get_flow(request.here, flow)
    return respond(FormAddress(url=form_trigger_runs.form_url(request.here, found)))


@post(FLOW + "/form/rotate", opt=needs("builder"), status_code=200, returns=FormAddress)
async def rotate_form(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Give a flow's standing form a new address. The old one stops working at once."""
    rotated = await form_trigger_runs.rotate_form(request.here, flow)
    return respond(FormAddress(url=form_trigger_runs.form_url(request.here, rotated)))


@get(_INBOX + "/forms", opt=needs("viewer"), returns=Page[Form])
async def list_own_forms(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the open forms that are addressed to you, oldest first."""
    found = await answers.waiting_for(request.here, cursor, limit + 1)
    return paginate(found, limit, StoredForm.public, lambda form: form.id)


@get(_INBOX + "/notices", opt=needs("viewer"), returns=Page[Notice])
async def list_notices(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List your notices, newest first. This needs a sign-in: a token has none."""
    found = await notices.list_notices(request.here, cursor, limit + 1)
    return paginate(found, limit, serialize_notice, lambda row: row["id"])


@post(_INBOX + "/notices/read", opt=needs("viewer"), status_code=204)
async def mark_notices_read(request: Request, up_to: FromQuery[str] = "") -> None:
    """Mark your notices as read, or those up to the one with this id."""
    await notices.mark_read(request.here, up_to)


@get(
    _INBOX + "/preference",
    opt=needs("viewer") | edits(editables.NOTICE_PREFERENCE),
    returns=PreferenceFields,
)
async def get_notice_preference(request: Request) -> ApiResponse:
    """Read which of this Solution's notices you also get by email."""
    return respond({"email": await notices.preference_of(request.here)})


@put(
    _INBOX + "/preference",
    opt=needs("viewer") | edits(editables.NOTICE_PREFERENCE),
    accepts=PreferenceFields,
    status_code=204,
)
async def set_notice_preference(request: Request) -> None:
    """Choose which of this Solution's notices you also get by email."""
    await notices.set_preference(request.here, (await request.fields(PreferenceFields)).email)
