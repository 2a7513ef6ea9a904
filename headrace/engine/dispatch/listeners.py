"""Starts the flows that nobody calls: those that listen to a topic or to the clock."""

from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Invalid
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import Filtered, failed_at_start
from headrace.engine.runs.starting import enqueue
from headrace.tenants.scope import Scope

MAX_CHAIN = 10
FAILURE = "event:run.failed"

_LISTENERS = Sql("""
SELECT deployed_id, stamp, paused FROM flows
WHERE solution_id = :solution_id AND listens_to = :topic ORDER BY slug
""")


async def target_of(engine: Engine, flow: Row) -> Target:
    return Target(
        await engine.versions.get(flow["deployed_id"]), flow["stamp"], True, flow["paused"]
    )


async def listeners(engine: Engine, tx: Transaction, scope: Scope, topic: str) -> list[Target]:
    rows = await _LISTENERS.all(tx, solution_id=scope.solution.id, topic=topic)
    return [await target_of(engine, row) for row in rows]


async def start_triggered_run(
    engine: Engine, tx: Transaction, target: Target, launch: RunRequest
) -> str | None:
    """Gives the run's id, or None if `when` is false. What cannot start is a failed run."""
    chain = launch.context.chain
    if len(chain) > MAX_CHAIN and chain[-1] != FAILURE:
        links = " → ".join(topic.partition(":")[2] for topic in chain)
        cause = f"Events and linked flows can set each other off {MAX_CHAIN} deep: {links}."
        launch = failed_at_start(launch, "chain_too_deep", cause)
    try:
        return await enqueue(engine, tx, target, launch)
    except Filtered:
        return None
    except Invalid as refusal:
        if refusal.code == "not_found":
            return None
        if refusal.code != "missing_key":
            raise
        return await enqueue(
            engine, tx, target, failed_at_start(launch, refusal.code, refusal.message)
        )
