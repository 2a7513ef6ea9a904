"""Raises alerts: as runs end, as digests fall due, and when a flow has gone silent."""

from headrace.base.batches import Batch
from headrace.base.database import Row, Sql, Transaction
from headrace.engine.declarations.outcomes import SUCCEEDED
from headrace.engine.dispatch.listeners import target_of
from headrace.engine.runs.completion import EndedRun, on_completion
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.engine.runs.reading import get_run
from headrace.features.alerts import digests, mails, production, silences

_AWAIT_ANSWER = Sql("""
INSERT INTO late_writes (run_id, due_at) VALUES (:id, clock_now() + interval '65 seconds')
ON CONFLICT (run_id) DO UPDATE SET due_at = excluded.due_at
""")
_LATE = Sql("""
SELECT run_id FROM late_writes WHERE due_at <= clock_now() AND run_id <> ALL(:skip::uuid[])
LIMIT 100 FOR UPDATE SKIP LOCKED
""")
_NEVER_ANSWERED = Sql("""
WITH late AS (DELETE FROM late_writes WHERE run_id = :id)
SELECT version_id FROM runs WHERE id = :id AND unresolved > 0
""")
_ANY_DUE = Sql("""
SELECT FROM alert_bursts WHERE due_at <= clock_now()
UNION ALL SELECT FROM expected_successes WHERE due_at <= clock_now()
UNION ALL SELECT FROM late_writes WHERE due_at <= clock_now() LIMIT 1
""")
_LATE_WRITES = Batch("The alert about the unanswered write of run")


def _is_wanted(ending: EndedRun) -> bool:
    return ending.run.status in ending.version.graph.settings.notify_on


@on_completion(lambda end: (_is_wanted(end) or end.run.unresolved > 0) and not end.context.test)
async def raise_alert(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    run = ending.run
    if not _is_wanted(ending) and run.progress and run.progress.underway:
        await _AWAIT_ANSWER.all(tx, id=run.id)
    else:
        await digests.alert(engine, tx, ending.version, run)


def _fails_in_production(ending: EndedRun) -> bool:
    return (
        ending.version.graph.settings.production
        and (ending.run.status == "error" or ending.run.unresolved > 0)
        and not ending.context.test
    )


@on_completion(_fails_in_production)
async def show_platform_admin(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    await production.note_failure(tx, ending.run)


def _was_expected(ending: EndedRun) -> bool:
    return (
        ending.version.graph.settings.expect_success_every is not None
        and ending.run.status in SUCCEEDED
        and not ending.context.test
    )


@on_completion(_was_expected)
async def end_silence(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    await silences.note_success(tx, ending.version.flow_id, ending.run.ended_at)


@periodic(every=2)
async def post_due_alerts(engine: Engine) -> None:
    db = engine.platform.db
    if not await _ANY_DUE.all(db.pool):
        return
    for post in (digests.post_digests, _post_silences, _post_late_writes):
        async with db.transaction() as tx:
            await post(engine, tx)


async def _post_silences(engine: Engine, tx: Transaction) -> None:
    async def post(row: Row) -> None:
        await mails.post_silence(tx, await target_of(engine, row), row["seconds"], row["since"])

    await silences.report_overdue(tx, post)


async def _post_late_writes(engine: Engine, tx: Transaction) -> None:
    async def post(run_id: str) -> None:
        if row := await _NEVER_ANSWERED.first(tx, id=run_id):
            version = await engine.versions.get(row["version_id"])
            await digests.alert(engine, tx, version, await get_run(version.scope, run_id))

    late = await _LATE.all(tx, skip=_LATE_WRITES.backing_off())
    await _LATE_WRITES.each({run_id: run_id for (run_id,) in late}, post, tx)
