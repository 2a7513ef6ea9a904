"""What assistants read before they write a flow, and the Builder."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from litestar import get, post
from litestar.params import FromPath, QueryParameter
from litestar.response import ServerSentEvent, ServerSentEventMessage

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.flows import drafts
from headrace.features.assistant import knowledge, model
from headrace.features.assistant.builder import Builder, BuilderRequest, Proposal, as_yaml
from headrace.features.assistant.knowledge import ConfirmedAction, Guide, TypeSummary
from headrace.web.ai_tools.builder_tools import BuilderTools
from headrace.web.ai_tools.operations import operations
from headrace.web.api.routing import FLOW
from headrace.web.errors import as_refusal
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Page, respond, single_page
from headrace.web.middleware.auditing import audited

Names = Annotated[
    str, QueryParameter(description="With commas between, such as `webhook,loop,policy,sum`.")
]


@get("/catalogue/guide", opt=needs("viewer"), returns=Guide)
async def get_guide() -> ApiResponse:
    """Read how a flow is written: the document, expressions, and every type and function."""
    return respond({"text": knowledge.guide()})


@get("/catalogue/types", opt=needs("viewer"), returns=Page[TypeSummary])
async def list_types() -> ApiResponse:
    """List the catalogue of steps and triggers, a line for each, in one page."""
    return single_page(knowledge.type_summaries())


@get("/catalogue/details", opt=needs("viewer"), returns=Page[Json])
async def describe_types(names: Names) -> ApiResponse:
    """Read the config, outlets, output and an example of steps and triggers. Also takes the
    names of functions, `policy` and `settings`."""
    wanted = dict.fromkeys(names.replace(",", " ").split())
    return single_page([it for n in wanted for it in knowledge.described(n)])


@post(
    FLOW + "/proposals",
    opt=needs("builder") | audited(None),
    status_code=200,
    accepts=BuilderRequest,
    returns=Proposal,
    returns_as="text/event-stream",
)
async def ask_builder(request: Request, flow: FromPath[str]) -> ServerSentEvent:
    """Have the Builder propose a change or an action. Server-sent events: `activity` for each
    thing it does, then `proposal`. Nothing is saved. Closing the stream stops it."""
    found, fields = await drafts.get_flow(request.here, flow), await request.fields(BuilderRequest)
    document = data.decode(found.draft) if fields.document is None else fields.document
    connection = await model.choose(request.here, fields.connection, fields.model)
    await as_yaml(document)
    activity: list[str] = []
    tools = BuilderTools(request, await operations(), flow)
    builder = Builder(connection, flow, document, tools, activity.append)
    return ServerSentEvent(_events(request, builder, fields, activity))


@post(
    FLOW + "/actions",
    opt=needs("builder") | audited(None),
    status_code=200,
    accepts=ConfirmedAction,
    returns=Json,
)
async def confirm_action(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Take an action that the Builder proposed, and get the answer of that call of the API. The
    same action acts once, however often it is confirmed."""
    await drafts.get_flow(request.here, flow)
    action = await request.fields(ConfirmedAction)
    tools = BuilderTools(request, await operations(), flow)
    return respond(data.decode(await tools.perform(action.tool, action.arguments)))


def _error_proposal(code: str, message: str) -> Proposal:
    error = {"code": code, "message": message}
    return Proposal(answer="", document=None, problems=[], action=None, error=error)


async def _events(
    request: Request, builder: Builder, fields: BuilderRequest, activity: list[str]
) -> AsyncIterator[ServerSentEventMessage]:
    """Pings keep a proxy from closing the stream while the model thinks."""
    work, stopping = asyncio.create_task(builder.propose(fields)), request.app.state["stopping"]
    try:
        while activity or not (work.done() or stopping.is_set()):
            if activity:
                yield ServerSentEventMessage(data.encode({"text": activity.pop(0)}), "activity")
            else:
                yield ServerSentEventMessage(None, comment="ping")
                await asyncio.wait([work], timeout=0.5)
        stopped = _error_proposal("unavailable", "The server is stopping. Try again.")
        proposal = work.result() if work.done() else stopped
    except Exception as error:
        refusal = as_refusal(error)
        proposal = _error_proposal(refusal.code, refusal.message)
    finally:
        work.cancel()
    yield ServerSentEventMessage(data.encode(proposal), "proposal")
