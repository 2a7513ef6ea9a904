"""Retry, Rerun, unknown outcomes, failed payloads and Pause."""

from litestar import get, post
from litestar.params import FromPath, FromQuery

from headrace.base.data import Json
from headrace.engine.fields import Config
from headrace.engine.firing.held_runs import ScheduledRuns
from headrace.engine.flows import publishing
from headrace.engine.runs import controls, doubts, reading, request_keys, set_aside, trail
from headrace.engine.runs.doubts import Resolution
from headrace.web.answers import Answer, Cursor, Limit, Wait, answer
from headrace.web.api.flows import F, FlowStatus, status_of
from headrace.web.api.run_shapes import RunSummary
from headrace.web.api.runs import R
from headrace.web.guard import needs
from headrace.web.request import Call, wait_seconds


class RetryFields(Config):
    current_version: bool = False
    """Carry on with the deployed version, not the run's own."""
    resolution: Resolution | None = None
    """For every write whose outcome is unknown, in the run or in a child that stopped it."""
    output: Json = None
    """With `happened`: the step's output."""


class ResolveFields(Config):
    resolution: Resolution
    output: Json = None
    step: str | None = None
    iteration: tuple[int, ...] | None = None


async def _after_waiting(request: Call, run_id: str, wait: float) -> Answer:
    patience = reading.Patience(wait_seconds(wait))
    return answer(
        (await reading.await_run(request.engine, request.here, run_id, patience)).public()
    )


@post(R + "/retry", opt=needs("operator"), status_code=200, takes=RetryFields, gives=RunSummary)
async def retry_run(request: Call, run_id: FromPath[str], wait: Wait = 0) -> Answer:
    """Carry a failed run on from where it failed. What it finished is kept.
    Honours Idempotency-Key."""
    fields, run = await request.fields(RetryFields), await reading.get_run(request.here, run_id)
    key = request.idempotency_key
    if key and await request_keys.has_retried(request.here.platform.db.pool, run.id, key):
        return await _after_waiting(request, run_id, wait)
    controls.check_retriable(run)
    if fields.resolution:
        await doubts.resolve_all(
            request.engine, request.here, run, fields.resolution, fields.output
        )
    await controls.retry(request.engine, request.here, run_id, fields.current_version, key)
    return await _after_waiting(request, run_id, wait)


@post(R + "/rerun", opt=needs("operator"), status_code=200, gives=RunSummary)
async def rerun_run(request: Call, run_id: FromPath[str], wait: Wait = 0) -> Answer:
    """Start a new run with the same payload, on the current version. Honours Idempotency-Key."""
    run = await controls.rerun(request.engine, request.here, run_id, request.idempotency_key)
    return await _after_waiting(request, run.id, wait)


@get(R + "/unresolved", opt=needs("viewer"))
async def list_unresolved(request: Call, run_id: FromPath[str]) -> Answer:
    """List the writes whose outcome is unknown. Each item's input is what was sent."""
    run = await reading.get_run(request.here, run_id)
    found = await doubts.doubts_of(request.here, run)
    return answer(
        {"items": [trail.item_of(run, e) | {"status": "unknown"} for e in found], "next": None}
    )


@post(R + "/resolve", opt=needs("operator"), status_code=200, takes=ResolveFields, gives=RunSummary)
async def resolve_run(request: Call, run_id: FromPath[str], wait: Wait = 0) -> Answer:
    """Say what became of a write. After the last answer the run goes on."""
    fields = dict(await request.fields(ResolveFields))
    await doubts.resolve_and_go_on(request.engine, request.here, run_id, **fields)
    return await _after_waiting(request, run_id, wait)


@get(R + "/failed-payloads", opt=needs("viewer"))
async def list_failed_payloads(
    request: Call, run_id: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List the Loop items that were set aside. Retry runs them again."""
    run = await reading.get_run(request.here, run_id)
    items: list[Json] = []
    async for place, item in set_aside.failed_payloads(request.here, run, cursor):
        if len(items) == limit:
            return answer({"items": items, "next": place})
        items.append(item)
    return answer({"items": items, "next": None})


@post(F + "/pause", opt=needs("operator"), status_code=200, gives=FlowStatus)
async def pause_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Go on accepting triggers, and hold their runs in the queue."""
    return await status_of(request, await publishing.set_paused(request.here, flow, True))


@post(F + "/resume", opt=needs("operator"), status_code=200, gives=FlowStatus)
async def resume_flow(
    request: Call, flow: FromPath[str], scheduled: FromQuery[ScheduledRuns] = "all"
) -> Answer:
    """Let the held runs start. Of those that a schedule started, `scheduled` says which; the
    others are cancelled."""
    resumed = await publishing.set_paused(request.here, flow, False, scheduled)
    request.engine.admission.nudge(resumed.id)
    return await status_of(request, resumed)
