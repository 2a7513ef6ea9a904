"""Starts the flows that are linked to one that has succeeded, in their order."""

from itertools import groupby

from headrace.base import data
from headrace.engine.firing.listeners import listeners, set_off
from headrace.engine.flows.versions import Target
from headrace.engine.outcomes import SUCCEEDED
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.launch import Launch
from headrace.engine.runs.record import Context, decode_context
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql, Transaction
from headrace.tenants.scope import Scope

_AWAIT = Sql("""
INSERT INTO linked_turns (run_id, parent_run_id, position, payload, context)
SELECT id, :parent_run_id, :position, :payload, :context FROM open_runs WHERE id = ANY(:ids::uuid[])
ON CONFLICT (run_id, parent_run_id) DO UPDATE SET position = excluded.position RETURNING run_id
""")
_ENDED = Sql("DELETE FROM linked_turns WHERE run_id = :id RETURNING *")
_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended('linked ' || :id, 0))")
_AWAITED = Sql("SELECT FROM linked_turns WHERE parent_run_id = :id LIMIT 1")


def _order(child: Target) -> int:
    return int(getattr(child.version.trigger, "order", 0))


async def _next_turn(
    engine: Engine, tx: Transaction, scope: Scope, launch: Launch, after: int
) -> None:
    """Start the children with the lowest order above `after`. The launch's key is the parent's
    run, so a parent that is retried and ends again starts no child twice."""
    found = await listeners(engine, tx, scope, launch.context.chain[-1])
    children = sorted((child for child in found if _order(child) > after), key=_order)
    for position, together in groupby(children, _order):
        runs = [run for child in together if (run := await set_off(engine, tx, child, launch))]
        if position < _order(children[-1]) and await _AWAIT.all(
            tx,
            ids=runs,
            parent_run_id=launch.key,
            position=position,
            payload=data.encode(launch.payload),
            context=data.encode(launch.context),
        ):
            return


@after_run(None)
async def start_linked_flows(engine: Engine, tx: Transaction, ending: Ending) -> None:
    run = ending.run
    if run.status in SUCCEEDED and not ending.context.test:
        caller = {"flow": run.flow, "run_id": run.id, "status": run.status, "tags": []}
        context = Context(caller=caller, chain=[*ending.context.chain, f"flow:{run.flow}"])
        context.restored = ending.context.restored
        output = run.response.body if run.response else None
        launch = Launch("linked", {} if output is None else output, context, run.id, key_only=True)
        await _next_turn(engine, tx, ending.version.scope, launch, -1)


@after_run(lambda ending: ending.run.trigger == "linked")
async def pass_the_turn(engine: Engine, tx: Transaction, ending: Ending) -> None:
    for turn in await _ENDED.all(tx, id=ending.run.id):
        parent = turn["parent_run_id"]
        await _LOCK.all(tx, id=parent)
        if await _AWAITED.first(tx, id=parent) is None:
            payload, context = data.decode(turn["payload"]), decode_context(turn["context"])
            launch = Launch("linked", payload, context, parent, key_only=True)
            await _next_turn(engine, tx, ending.version.scope, launch, turn["position"])
