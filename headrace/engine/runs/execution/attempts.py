"""One try at one step, under its policy. Whatever happens, the result is a journal entry."""

import logging
import traceback
from dataclasses import replace as replace_field
from typing import Any

from msgspec.structs import replace

from headrace.base import data
from headrace.base.crash_points import reach
from headrace.base.database import OUTAGE
from headrace.base.errors import Refusal
from headrace.base.offload import compute
from headrace.base.scrubbing import Scrubber
from headrace.base.time_limits import firm_timeout
from headrace.engine.declarations.outcomes import (
    CallMode,
    Entry,
    Failure,
    Pending,
    Postponed,
    Result,
    StepError,
    Wait,
)
from headrace.engine.expressions.env import FUEL, QUICK
from headrace.engine.flows.graph import Node
from headrace.engine.runs.context import RunContext, StepContext
from headrace.engine.runs.core.frames import Task
from headrace.engine.runs.execution.restore_safety import refuse_write
from headrace.engine.runs.execution.secrets import open_secrets
from headrace.engine.runs.journal.failures import (
    NO_DATABASE,
    UNANSWERED,
    fail,
    unknown_outcome,
)

log = logging.getLogger(__name__)

_MAX_RETRY_AFTER = 24 * 3600
_MAX_OUTAGES, _OUTAGE_PAUSE = 60, 1


def begin(setting: RunContext, task: Task, now: float) -> Entry:
    """Runs a step that only computes. One that calls out is made ready for `call`: its entry
    comes back as `sending`, and must be committed first if it is `doubtful`."""
    node, memo = task.node, task.memo
    kind = node.action.kind
    entry = Entry(node.id, task.key[1], "success", int((now - setting.queued_at) * 1000))
    env = setting.env
    try:
        if not node.active:
            entry.status = "skipped"
        elif node.id in setting.mocks:
            _take(entry, task, kind.pinned(node.action.raw, setting.mocks[node.id]))
        else:
            env.fuel, env.floor, env.drawn = FUEL, QUICK, 0
            env.now = None if kind.live_now else setting.now
            env.began = setting.queued_at + entry.started / 1000
            if memo is None:
                env.data = task.visible()
                entry.input = node.action.render(env)
            else:
                entry.input, entry.started, entry.micros = memo.input, memo.started, memo.micros
                entry.seed = memo.seed
                elapsed = int((now - setting.queued_at) * 1e6) - memo.started * 1000
                entry.waited = max(0, elapsed - memo.micros)
            config = node.action.config(entry.input)
            if kind.calls_out or (kind.reads and kind.reads(config)):
                _prepare(entry, task)
            else:
                _take(entry, task, kind.run(config, StepContext(setting, task)))
    except Exception as fault:
        fail(entry, _as_step_error(fault, node))
    if env.drawn:
        entry.seed, env.seed, env.drawn = env.seed, None, 0
    return entry


def _prepare(entry: Entry, task: Task) -> None:
    memo = task.memo
    entry.pending = memo.pending if memo else None
    entry.attempts = len(entry.pending.tries) + 1 if entry.pending else 1
    if memo and memo.status == "sending" and not task.node.policy.idempotent:
        raise unknown_outcome(UNANSWERED)
    for value in entry.input.values():
        data.weigh(value, "The step's input", gives_way=True)
    entry.status = "sending"
    entry.doubtful = manner_of(task, entry) == "write"


def manner_of(task: Task, claim: Entry) -> CallMode:
    kind = task.node.action.kind
    if claim.pending and claim.pending.then:
        return claim.pending.then
    return "commit" if kind.commits else "write" if kind.writes_with(claim.input) else "read"


async def call(setting: RunContext, task: Task, claim: Entry, doubted: bool) -> Entry:
    """`doubted`: an earlier try of this idempotent write may have gone out."""
    node, context = task.node, StepContext(setting, task)
    entry = Entry(*task.key, "success", claim.started, claim.micros, None, claim.input)
    entry.attempts, entry.seed, began = claim.attempts, claim.seed, context.now()
    entry.waited = claim.waited
    pending, fault = claim.pending or Pending(), None
    manner = manner_of(task, claim)
    spent = pending.spent_ms
    if manner == "commit" and "budget_ms" in node.action.kind.policy_fields:
        # Its tries are spent parked, so the whole time since it started counts.
        spent = max(0, int((began - setting.queued_at) * 1000) - claim.started)
    context.time_limit = _time_limit(node, spent)
    limit = None if manner == "commit" else context.time_limit
    try:
        if claim.doubtful:
            refuse_write(setting.writer.context, setting.writer.run.flow, node.id)
        async with firm_timeout(limit) as context.timer:
            names = node.action.markers.names
            secrets = await open_secrets(context, names) if names else None
            reach("before", manner)
            answer = await node.action.kind.run(node.action.config(claim.input, secrets), context)
            reach("after", manner)
        _take(entry, task, answer)
    except Postponed as postponed:
        _take(entry, task, replace_field(postponed.wait, then=pending.then))
        entry.doubtful = doubted
    except StepError as raised:
        fault = raised
    except OUTAGE as raised:
        if manner == "commit":
            raise
        log.warning("A step of run %s met a database outage: %s", setting.run_id, raised)
        sent = claim.doubtful and (context.requests > 0 or not context.unsent)
        repeatable = not sent or (node.policy.idempotent and not context.writes_made)
        if pending.outages < _MAX_OUTAGES and repeatable:
            # Each wait is committed, so an outage of the runs' own database counts only once.
            entry.status, entry.doubtful = "waiting", doubted or sent
            due = context.now() + _OUTAGE_PAUSE
            entry.pending = replace(pending, due=due, signal=None, outages=pending.outages + 1)
        else:
            fault = StepError("unavailable", NO_DATABASE, retry=True, doubtful=sent)
    except TimeoutError:
        message = f"There was no answer within {limit or 0:g} s."
        fault = StepError("timeout", message, retry=True, doubtful=not context.unsent)
    except Exception as raised:
        fault = _as_step_error(raised, node, context.scrubber)
        fault.doubtful = not context.unsent and not isinstance(raised, Refusal)
    if context.scrubber.secrets:
        await compute(setting.scope.tenant.id, _scrub, context.scrubber, fault or entry)
    entry.printed = context.printed or None
    elapsed = max(0, context.now() - began)
    entry.micros += int(elapsed * 1e6)
    if fault is None:
        entry.pending = entry.pending or claim.pending
        return entry
    if context.writes_made and claim.doubtful:
        _mark_partly_done(fault, context.writes_made)
    # To a repeated Idempotency-Key, 409 means that the first request is still being worked on.
    settled = (fault.response_code or 500) < 500 and fault.response_code != 409 and not fault.retry
    fault.doubtful = claim.doubtful and (fault.doubtful or (doubted and not settled))
    spent += int(elapsed * 1000)
    wait = _backoff(node, fault, entry.attempts, spent)
    if wait is None:
        entry.pending = claim.pending
        fail(entry, unknown_outcome(fault) if fault.doubtful else fault)
    else:
        tries = [*pending.tries, Failure(fault.code, fault.message, node.id)]
        entry.status, entry.doubtful = "waiting", fault.doubtful
        due, spent = context.now() + wait, spent + int(wait * 1000)
        entry.pending = replace(pending, due=due, tries=tries, spent_ms=spent, signal=None)
    return entry


def _mark_partly_done(fault: StepError, writes: int) -> None:
    """Another try would repeat the writes, and an `error` path might ignore them."""
    fault.retry, fault.doubtful = False, True
    fault.message = f"The step had already made {writes} write(s) when it failed. {fault.message}"


def _scrub(scrubber: Scrubber, outcome: Entry | StepError) -> None:
    """The output's own keys are the step's words, and stay."""
    if type(output := outcome.output) is dict:
        output = {key: scrubber.value(value) for key, value in output.items()}
    else:
        output = scrubber.value(output)
    variables = outcome.changes and outcome.changes.vars
    variables = variables and {key: scrubber.value(value) for key, value in variables.items()}
    # Nothing is changed before the last point at which it can give way.
    if isinstance(outcome, StepError):
        outcome.message = scrubber.text(outcome.message)
    if outcome.changes and variables:
        outcome.changes.vars = variables
    outcome.output = output


def _time_limit(node: Node, spent_ms: int) -> float | None:
    policy = node.policy
    own = node.action.kind.timeout_ms if policy.timeout_ms is None else policy.timeout_ms
    left = policy.budget_ms and max(1, policy.budget_ms - spent_ms)
    limits = [limit / 1000 for limit in (own, left) if limit]
    return min(limits, default=None)


def _backoff(node: Node, fault: StepError, attempts: int, spent_ms: int) -> float | None:
    """How long to wait before another try; None if there is to be none."""
    policy = node.policy
    if (
        not fault.retry
        or attempts >= policy.attempts
        or fault.response_code in policy.no_retry_codes
        or (fault.doubtful and not policy.idempotent)
        or fault.retry_after > _MAX_RETRY_AFTER
    ):
        return None
    growth = 1 << (attempts - 1) if policy.backoff == "doubling" else 1
    wait = max(policy.backoff_ms * growth / 1000, fault.retry_after)
    return None if policy.budget_ms and spent_ms + wait * 1000 >= policy.budget_ms else wait


def _take(entry: Entry, task: Task, answer: Any) -> None:
    kind = type(answer)
    if kind is Result:
        entry.output, entry.outlet, entry.changes = answer.output, answer.outlet, answer.changes
        if answer.changes and answer.changes.repeat:
            entry.status = "running"
    elif kind is Wait:
        before = (task.memo and task.memo.pending) or Pending()
        entry.status = "waiting"
        entry.pending = Pending(
            answer.until and float(answer.until),  # A time from `run.memory` may be a Decimal.
            before.tries,
            before.spent_ms,
            True,
            answer.signal,
            answer.memory,
            answer.then,
        )
    else:
        entry.output = answer


def _as_step_error(fault: Exception, node: Node, scrubber: Scrubber | None = None) -> StepError:
    if isinstance(fault, StepError):
        return fault
    if isinstance(fault, Refusal):
        return StepError(fault.code, fault.message)
    told = (scrubber or Scrubber()).text("".join(traceback.format_exception(fault)))
    log.error("A %s step broke\n%s", node.action.kind.type, told)
    message = f"The step met a fault in Headrace ({type(fault).__name__}). The log has more."
    return StepError("internal_error", message)
