"""Runs the reconciler, and starts the flows that follow from a run's end."""

from itertools import groupby

from headrace.base import data
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Invalid
from headrace.engine.declarations.outcomes import SUCCEEDED
from headrace.engine.dispatch import chains, idle_triggers, reconciler, trigger_state
from headrace.engine.dispatch.chains import RUN_FAILED
from headrace.engine.dispatch.events import listeners, raise_event, start_triggered_run
from headrace.engine.flows.document import Document
from headrace.engine.flows.flow_hooks import before_delete, on_change, on_publish
from headrace.engine.flows.publishing import deployed_document
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Target
from headrace.engine.runs.completion import EndedRun, on_completion
from headrace.engine.runs.engine import Engine, periodic
from headrace.engine.runs.record import decode_context
from headrace.engine.runs.requests import RunRequest
from headrace.tenants.scope import Scope

on_change(trigger_state.update_state)
before_delete(trigger_state.remove_subscription)
periodic(0.002, due="SELECT min(planned_at) FROM trigger_states")(reconciler.fire_schedules)
periodic(1, due="SELECT min(due_at) FROM trigger_states")(reconciler.check_watchers)
periodic(every=1)(idle_triggers.watch_idle_triggers)
periodic(every=3600)(chains.forget_old_rings)

_WAIT_FOR_RUNS = Sql("""
INSERT INTO linked_turns (run_id, parent_run_id, position, payload, context)
SELECT id, :parent_run_id, :position, :payload, :context FROM open_runs WHERE id = ANY(:ids::uuid[])
ON CONFLICT (run_id, parent_run_id) DO UPDATE SET position = excluded.position RETURNING run_id
""")
_ENDED = Sql("DELETE FROM linked_turns WHERE run_id = :id RETURNING *")
_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended('linked ' || :id, 0))")
_STILL_WAITING = Sql("SELECT FROM linked_turns WHERE parent_run_id = :id LIMIT 1")


def _order(child: Target) -> int:
    return int(getattr(child.version.trigger, "order", 0))


async def _start_next_children(
    engine: Engine, tx: Transaction, scope: Scope, request: RunRequest, after: int
) -> None:
    """Start the children with the lowest order above `after`. The request's key is the parent's
    run, so a parent that is retried and ends again starts no child twice."""
    found = await listeners(engine, tx, scope, request.context.chain[-1])
    children = sorted((child for child in found if _order(child) > after), key=_order)
    for position, group in groupby(children, _order):
        runs = [
            run for child in group if (run := await start_triggered_run(engine, tx, child, request))
        ]
        if position < _order(children[-1]) and await _WAIT_FOR_RUNS.all(
            tx,
            ids=runs,
            parent_run_id=request.key,
            position=position,
            payload=data.encode(request.payload),
            context=data.encode(request.context),
        ):
            return


@on_completion(None)
async def start_linked_flows(engine: Engine, tx: Transaction, ended: EndedRun) -> None:
    run = ended.run
    if run.status in SUCCEEDED and not ended.context.test:
        caller = {"flow": run.flow, "run_id": run.id, "status": run.status, "tags": []}
        context = ended.context.leading_to(f"flow:{run.flow}", caller)
        output = run.response.body if run.response else None
        request = RunRequest(
            "linked", {} if output is None else output, context, run.id, key_only=True
        )
        await _start_next_children(engine, tx, ended.version.scope, request, -1)


@on_completion(lambda ended: ended.run.trigger == "linked")
async def continue_linked_order(engine: Engine, tx: Transaction, ended: EndedRun) -> None:
    for turn in await _ENDED.all(tx, id=ended.run.id):
        parent = turn["parent_run_id"]
        await _LOCK.all(tx, id=parent)
        if await _STILL_WAITING.first(tx, id=parent) is None:
            payload, context = data.decode(turn["payload"]), decode_context(turn["context"])
            request = RunRequest("linked", payload, context, parent, key_only=True)
            await _start_next_children(engine, tx, ended.version.scope, request, turn["position"])


def _raises_run_failed(ended: EndedRun) -> bool:
    """A run that `run.failed` started does not raise it again, or handlers could loop."""
    return (
        ended.run.status == "error"
        and not ended.context.test
        and RUN_FAILED not in ended.context.chain
    )


@on_completion(_raises_run_failed)
async def raise_run_failed(engine: Engine, tx: Transaction, ended: EndedRun) -> None:
    run, scope = ended.run, ended.version.scope
    error = run.error and {key: getattr(run.error, key) for key in ("code", "message", "step")}
    payload = {
        "run_id": run.id,
        "flow": run.flow,
        "version": run.version,
        "title": run.title,
        "attempt": run.attempt,
        "error": error,
        "url": f"{scope.platform.base_url}{scope.path}/runs/{run.id}",
    }
    await raise_event(engine, tx, scope, "run.failed", payload, ended.context)


@on_publish
async def refuse_cycle(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    path: list[str] = [flow.slug]
    child: Document | None = document
    while child and (topic := child.trigger_config().topic) and topic.startswith("flow:"):
        if (parent := topic.removeprefix("flow:")) in path[1:]:
            return
        path.append(parent)
        if parent == flow.slug:
            cycle = " → ".join(reversed(path))
            raise Invalid(f"Linked flows would start each other for ever: {cycle}.", "linked_ring")
        child = await deployed_document(tx, await scope.find(tx, Flow, parent))
