"""Acts on the triggers that are due: fires schedules, polls, and maintains subscriptions.

A schedule fires in the transaction that moves its time on. A trigger that calls out is checked
under a lease, in a task of its own, and the result is stored only while that lease is held.
"""

import asyncio
import logging
from functools import partial
from itertools import takewhile

from headrace.base import data
from headrace.base.batches import Batch
from headrace.base.data import Json
from headrace.base.database import OUTAGE, Row, Sql, Transaction
from headrace.base.errors import Refusal
from headrace.base.names import digest
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.declarations.trigger_config import Poll, Subscription, TriggerContext
from headrace.engine.dispatch.events import start_triggered_run, target_of
from headrace.engine.dispatch.idle_triggers import IdleTriggers
from headrace.engine.dispatch.trigger_state import PLAN, flows_by_id, source_digest
from headrace.engine.dispatch.webhooks import webhook_url
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import count_skipped, failed_at_start
from headrace.tenants.due_work import BATCH_SIZE, lock_due, next_batch, work_on_due

log = logging.getLogger(__name__)

GRACE = 60
"""Seconds after which a planned time counts as missed."""
FAILURES_TO_REPORT = 3
"""After this many failures in a row, a failed run reports them."""
_CHECK_TIMEOUT = 50
_CHECKS_AT_ONCE = 200
_SCHEDULES = Batch("The schedule of flow")
_CHECKS = Batch("The trigger of flow")

_NEXT_TIME = Sql("""
SELECT clock_now(), min(planned_at) FROM trigger_states WHERE flow_id <> ALL(:skip::uuid[])
""")
_LOCK_SCHEDULES = Sql(lock_due("trigger_states", "flow_id", "tenant_id", "planned_at"))
_LEASE = Sql(f"""
WITH due AS MATERIALIZED ({lock_due("trigger_states", "flow_id", "tenant_id")})
UPDATE trigger_states s SET lease = gen_random_uuid(), due_at = clock_now() + interval '60 seconds'
FROM due JOIN flows f ON f.id = due.flow_id WHERE s.flow_id = due.flow_id
RETURNING s.*, due.key, due.tenant, f.deployed_id, f.stamp, f.paused, f.hook_address, f.hook_secret
""")
_RELEASE = Sql("""
UPDATE trigger_states SET lease = NULL, due_at = clock_now(), subscription = :subscription
WHERE flow_id = :id AND lease = :lease RETURNING flow_id
""")
_RECORD = Sql("""
UPDATE trigger_states SET due_at = clock_now() + make_interval(secs => :wait),
    cursor = coalesce(:cursor, cursor), failures = :failures
WHERE flow_id = :id RETURNING due_at
""")


async def fire_schedules(engine: Engine) -> None:
    """Makes one query a second, however many schedules there are, and one at each planned time."""
    pool = engine.platform.db.pool
    ((began, earliest),) = await _NEXT_TIME.all(pool, skip=_SCHEDULES.backing_off())
    if earliest is None or earliest > began:
        await asyncio.sleep(min(earliest - began, 1) if earliest else 1)
        return
    while (fired := await _fire_batch(engine, began)) == BATCH_SIZE:
        pass
    if not fired:  # Another worker has them.
        await asyncio.sleep(0.1)


async def _fire_batch(engine: Engine, began: float) -> int:
    """Lateness is measured up to when this worker `began`, since a backlog is not downtime."""

    async def fire(rows: list[Row]) -> None:
        flows = await flows_by_id(tx, ids := [row["flow_id"] for row in rows])
        times = [await _fire(engine, tx, flows[row["flow_id"]], row, began) for row in rows]
        await PLAN.all(tx, ids=ids, times=times)

    async with engine.platform.db.transaction() as tx:
        due = await _LOCK_SCHEDULES.using(tx, next_batch(_SCHEDULES))
        await _SCHEDULES.together({row["flow_id"]: row for row in due}, fire, tx)
    return len(due)


async def _fire(engine: Engine, tx: Transaction, flow: Row, row: Row, began: float) -> float | None:
    """Queue at most one run, however many times have passed. Returns the next planned time."""
    target, due, now = await target_of(engine, flow), row["planned_at"], row["now"]
    trigger = target.version.trigger
    since = trigger.times_after(max(due, began - GRACE))
    planned = max(takewhile(lambda time: time <= now, since), default=due)
    if (payload := trigger.payload_at(planned, late=began - planned > GRACE)) is None:
        await count_skipped(tx, target, "missed")
    else:
        await start_triggered_run(engine, tx, target, _request(target, payload))
    return next(trigger.times_after(now), None)


async def check_watchers(engine: Engine) -> None:
    await work_on_due(engine.platform.db, _LEASE, _CHECKS, partial(_check, engine), _CHECKS_AT_ONCE)


async def _check(engine: Engine, state: Row) -> None:
    check = _Check(engine, state, await target_of(engine, state))
    try:
        async with asyncio.timeout(_CHECK_TIMEOUT):
            await check.call_out()
    except OUTAGE:
        raise
    except (Refusal, StepError) as error:
        check.error = Refusal(error.message, error.code)
    except TimeoutError:
        check.error = Refusal("There was no answer in time.", "timeout")
    except Exception:
        log.exception("The trigger of flow %s failed.", state["flow_id"])
        check.error = Refusal("The cause is in the server's log.", "internal_error")
    async with engine.platform.db.transaction() as tx:
        await check.store(tx)


class _Check:
    """One round of a trigger's poll and subscription calls, and their results."""

    def __init__(self, engine: Engine, state: Row, target: Target) -> None:
        self._engine, self._state, self._target = engine, state, target
        self._poll: Poll | None = None
        self.error: Refusal | None = None
        self._subscription: Subscription | None = None
        self._config_digest = self._version_id = ""
        """A digest of the subscription's source, address and secret, and its version's id."""
        if sealed := state["subscription"]:
            stored = data.decode(engine.platform.cipher.open(sealed).encode())
            details, renew_at, self._config_digest, self._version_id = stored
            self._subscription = Subscription(details, renew_at and float(renew_at))
        self._is_removing = False

    async def call_out(self) -> None:
        state, version, platform = self._state, self._target.version, self._engine.platform
        url = webhook_url(version.scope, state["hook_address"])
        secret = platform.cipher.open(state["hook_secret"])
        cursor = state["cursor"] and data.decode(state["cursor"])
        context = TriggerContext(version.scope, version.flow_id, cursor, url, secret)
        is_watching = state["source"] is not None
        source = is_watching and source_digest(version.graph.document, version.trigger)
        wanted = digest(f"{source!r} {url} {secret}").hex()
        if self._subscription and self._config_digest != wanted:
            self._is_removing = True
            maker = await self._engine.versions.get(self._version_id)
            await maker.trigger.unsubscribe(context, self._subscription)
            self._subscription, self._is_removing = None, False
        if not is_watching:
            return
        if self._subscription is None:
            self._subscription = await version.trigger.subscribe(context)
            self._config_digest, self._version_id = wanted, version.id
        elif (renew_at := self._subscription.renew_at) and renew_at <= platform.clock.now():
            self._subscription = await version.trigger.renew(context, self._subscription)
        self._poll = await version.trigger.poll(context)

    async def store(self, tx: Transaction) -> None:
        state, flow_id = self._state, self._state["flow_id"]
        failures = state["failures"] + 1 if self.error else 0
        # A subscription that cannot be removed must not block a new one, or the flow's deletion.
        gives_up = self._is_removing and failures >= FAILURES_TO_REPORT
        sealed = None if gives_up else self._sealed_subscription()
        if not await _RELEASE.all(tx, id=flow_id, lease=state["lease"], subscription=sealed):
            return
        if self.error and gives_up:
            cause = f"A webhook that the trigger registered cannot be removed. {self.error.message}"
            await report_failure(self._engine, tx, self._target, self.error.code, cause)
            failures = 0
        if (await flows_by_id(tx, [flow_id]))[flow_id]["stamp"] != state["stamp"]:
            return  # The flow has changed meanwhile, so it is checked again at once.
        if self.error and failures == FAILURES_TO_REPORT:
            what = self._target.version.trigger.failure_message
            cause = f"{what} {self.error.message} Headrace keeps trying."
            await report_failure(self._engine, tx, self._target, self.error.code, cause)
        cursor = self._poll and data.encode(self._poll.cursor)
        wait = self._wait()
        if wait and self._poll and (has_news := self._poll.has_news):
            idle = self._engine.platform.service(IdleTriggers)
            poll_at, wait = self._engine.platform.clock.now() + wait, min(wait, idle.LEASE)
            tx.after(lambda: idle.add(flow_id, state["tenant"], has_news, due_at, poll_at))
        ((due_at,),) = await _RECORD.all(
            tx, id=flow_id, wait=wait, cursor=cursor, failures=failures
        )
        if self._poll:
            await self._start_runs(tx, self._poll)

    def _sealed_subscription(self) -> bytes | None:
        if (held := self._subscription) is None:
            return None
        stored = [held.details, held.renew_at, self._config_digest, self._version_id]
        return self._engine.platform.cipher.seal(data.encode(stored).decode())

    def _wait(self) -> float | None:
        """Seconds until the next check, or None if only a change to the flow calls for one."""
        if self.error:
            return float(self._target.version.trigger.retry_interval)
        waits = [self._poll.interval] if self._poll else []
        if self._subscription and self._subscription.renew_at:
            waits.append(self._subscription.renew_at - self._engine.platform.clock.now())
        return min(waits, default=None)

    async def _start_runs(self, tx: Transaction, poll: Poll) -> None:
        engine, target = self._engine, self._target

        async def start_run(payload: Json, context: Context | None = None) -> str | None:
            return await start_triggered_run(engine, tx, target, _request(target, payload, context))

        for payload in poll.payloads:
            try:
                await start_run(payload)
            except Refusal as refusal:  # Such as an item that is too large. The others go on.
                await report_failure(engine, tx, target, refusal.code, refusal.message)
        if poll.record:
            await poll.record(tx, start_run)


def _request(target: Target, payload: Json, context: Context | None = None) -> RunRequest:
    trigger_type = target.version.graph.document.trigger.type
    return RunRequest(trigger_type, payload, context or Context())


async def report_failure(
    engine: Engine, tx: Transaction, target: Target, code: str, cause: str
) -> None:
    """Record a trigger's failure as a failed run, so that it is seen and raises alerts."""
    await start_triggered_run(
        engine, tx, target, failed_at_start(_request(target, {}), code, cause)
    )
