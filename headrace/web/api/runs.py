"""Starting, reading and controlling runs."""

from litestar import get, post
from litestar.params import FromPath, FromQuery
from litestar.response import ServerSentEvent
from pydantic import Field

from headrace.base.data import Json
from headrace.engine.controls import run_actions
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import drafts, publishing
from headrace.engine.runs import reading, starting
from headrace.engine.runs.journal.trail_policy import trail_policy_of
from headrace.engine.runs.reading import WaitOptions
from headrace.engine.runs.record import Run
from headrace.engine.runs.requests import RunRequest, by_hand
from headrace.features.monitoring import trail
from headrace.features.monitoring.trail_items import read_trail
from headrace.web import run_events
from headrace.web.api.flows import F, seen_revision
from headrace.web.api.run_shapes import RunSummary, TrailItem
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.public.deliveries import as_seen
from headrace.web.request import Call, wait_seconds
from headrace.web.responses import Answer, Cursor, Limit, Page, Wait, answer

R = "/runs/{run_id:str}"
A = S + "/agents/{slug:str}"


class TestRequest(Config):
    method: str = "POST"
    headers: dict[str, str] = Field(default_factory=dict)
    query: dict[str, str] = Field(default_factory=dict)

    def seen(self) -> dict[str, Json]:
        headers = {name.lower(): value for name, value in self.headers.items()}
        return as_seen(self.method, headers, self.query)


class TestFields(Config):
    payload: Json = Field(default_factory=dict)
    request: TestRequest | None = None
    """What the flow sees as `$.request`."""
    mocks: dict[str, Json] = Field(default_factory=dict)
    """For a step's id, the output to use in its place."""


def started(run: Run, wait: float) -> Answer:
    return answer(run.public(), 200 if wait and not run.open else 202)


@post(F + "/runs", opt=needs("operator"), status_code=202, takes=Json, gives=RunSummary)
async def start_run(request: Call, flow: FromPath[str], wait: Wait = 0) -> Answer:
    """Run the deployed version with the body as its payload. Honours Idempotency-Key."""
    key, patience = request.idempotency_key, WaitOptions(wait_seconds(wait))
    launch = RunRequest("manual", await request.payload(), by_hand(request.here), key)
    return started(
        await starting.run_flow(request.engine, request.here, flow, launch, patience), wait
    )


@post(F + "/test", opt=needs("builder"), status_code=202, takes=TestFields, gives=RunSummary)
async def test_draft(request: Call, flow: FromPath[str], wait: Wait = 0) -> Answer:
    """Run the draft. Steps that are not mocked really run. Honours If-Match and
    Idempotency-Key."""
    fields, here = await request.fields(TestFields), request.here
    context = by_hand(here, mocks=fields.mocks, request=fields.request and fields.request.seen())
    launch = RunRequest("test", fields.payload, context, request.headers.get("idempotency-key"))
    found, patience = await drafts.get_flow(here, flow), WaitOptions(wait_seconds(wait))
    publishing.refuse_if_stale(found, seen_revision(request))
    return started(await starting.run_draft(request.engine, here, found, launch, patience), wait)


@get(R, opt=needs("viewer"), gives=RunSummary)
async def get_run(request: Call, run_id: FromPath[str], wait: Wait = 0) -> Answer:
    """Read a run, after waiting for its end if asked to."""
    patience = WaitOptions(wait_seconds(wait))
    return answer(
        (await reading.await_run(request.engine, request.here, run_id, patience)).public()
    )


@get(R + "/payload", opt=needs("viewer"))
async def get_payload(request: Call, run_id: FromPath[str]) -> Answer:
    """Read the payload that started a run."""
    return answer((await reading.get_start(request.here, run_id))[0])


@get(R + "/steps", opt=needs("viewer"), gives=Page[TrailItem])
async def list_steps(
    request: Call,
    run_id: FromPath[str],
    step: FromQuery[str | None] = None,
    failed: FromQuery[bool] = False,
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Answer:
    """Read the trail: an item for each step and iteration, in the order they finished.
    `sends` counts its writes over all attempts, and `earlier` has its tries and decisions.
    If the flow's `save_on` or `log` keeps something back, `left_out` says what."""
    run, wanted = (
        await reading.get_run(request.here, run_id),
        trail.TrailFilter(False, failed, step),
    )
    items, following = await read_trail(request.here, run, wanted, cursor, limit)
    notice = (await trail_policy_of(request.here.db, run)).notice(run)
    return answer({"items": items, "next": following} | ({"left_out": notice} if notice else {}))


@get(R + "/events", opt=needs("viewer"), gives_as="text/event-stream")
async def follow_run(
    request: Call, run_id: FromPath[str], steps: FromQuery[bool] = True
) -> ServerSentEvent:
    """Follow a run as server-sent events: `step` as each finishes, `run` with its status and
    each step's `marks` whenever they change, then `end`. Honours Last-Event-ID."""
    return await run_events.stream(request, run_id, steps)


@post(R + "/cancel", opt=needs("operator"), status_code=200, gives=RunSummary)
async def cancel_run(request: Call, run_id: FromPath[str]) -> Answer:
    """Stop an open run."""
    return answer((await run_actions.cancel(request.engine, request.here, run_id)).public())
