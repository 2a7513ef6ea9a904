"""The file trigger. The transaction that marks a version of a file as seen also queues its run."""

import asyncio

from headrace.base.batches import Batch
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Refusal
from headrace.engine.dispatch.listeners import start_triggered_run, target_of
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context, decode_context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import failed_at_start
from headrace.features.files.backend import Stat
from headrace.features.files.stores import Store, open_store
from headrace.features.files.tables import FileStore
from headrace.features.files.triggers import FileArrives

PATIENCE = 3
"""Failures in a row after which a failed run tells people."""
_LOOK_SECONDS = 50
_AT_ONCE = 200

TAKE_WATCHES = Sql("""
WITH due AS MATERIALIZED (
    SELECT flow_id FROM file_watches WHERE due_at <= clock_now() LIMIT 100 FOR UPDATE SKIP LOCKED
)
UPDATE file_watches w SET due_at = date_trunc('second', clock_now()) + interval '60 seconds'
FROM due JOIN flows f ON f.id = due.flow_id WHERE w.flow_id = due.flow_id
RETURNING w.flow_id, w.due_at, f.deployed_id, f.stamp, f.paused
""")
# Finds no row if the flow was switched off or published, or another worker has looked since.
_HAND_BACK = Sql("""
UPDATE file_watches SET due_at = clock_now() + make_interval(secs => :pause),
    failures = CASE WHEN :failed THEN failures + 1 ELSE 0 END
WHERE flow_id = :flow_id AND due_at = :lease RETURNING failures
""")
_NOTE = Sql("""
WITH here (path, version) AS MATERIALIZED (SELECT * FROM unnest(:paths::text[], :versions::text[])),
     known AS MATERIALIZED (
         SELECT path, version FROM file_sightings WHERE flow_id = :flow_id AND store_id = :store_id
     ),
     gone AS (
         DELETE FROM file_sightings WHERE flow_id = :flow_id AND store_id = :store_id
         AND path IN (SELECT path FROM known EXCEPT SELECT path FROM here)
     )
INSERT INTO file_sightings (flow_id, store_id, path, version, since)
SELECT :flow_id, :store_id, path, version, clock_now() FROM (TABLE here EXCEPT TABLE known) fresh
ON CONFLICT (flow_id, store_id, path)
DO UPDATE SET version = excluded.version, since = excluded.since
""")
_SETTLED = Sql("""
WITH whole AS MATERIALIZED (
    SELECT s.path, o.context FROM file_sightings s
    LEFT JOIN file_origins o USING (store_id, path, version)
    WHERE flow_id = :flow_id AND store_id = :store_id
        AND since <= :looked_at::timestamptz - make_interval(secs => :settle)
    ORDER BY since, path LIMIT :most
)
UPDATE file_sightings s SET since = NULL FROM whole
WHERE flow_id = :flow_id AND store_id = :store_id AND s.path = whole.path
RETURNING s.path, whole.context
""")
_UNSETTLE = Sql("""
UPDATE file_sightings SET since = clock_now()
WHERE flow_id = :flow_id AND store_id = :store_id AND path = ANY(:paths::text[])
""")
_FOLLOW = Sql("""
INSERT INTO file_moves (run_id, path, store_id, version, now_path, now_version)
VALUES (:run_id, :path, :store_id, :version, :path, :version) ON CONFLICT (run_id, path)
DO UPDATE SET version = excluded.version, now_version = excluded.now_version
""")
_FILES = Batch("The start of a run for a file of flow")


async def look(engine: Engine, watch: Row) -> None:
    target, began = await target_of(engine, watch), engine.platform.clock.now()
    scope, config = target.version.scope, target.version.trigger
    lease = {"flow_id": watch["flow_id"], "lease": watch["due_at"]}
    try:
        row = await scope.read(FileStore, config.store)
        async with asyncio.timeout(_LOOK_SECONDS), open_store(scope, row) as store:
            found = await store.matching(config.pattern, config.folders)
    except (Refusal, TimeoutError) as fault:
        async with engine.platform.db.transaction() as tx:
            held = await _HAND_BACK.first(tx, pause=10, failed=True, **lease)
            if held and held["failures"] == PATIENCE:
                await complain(engine, tx, target, "The File Store cannot be watched.", fault)
        return
    # A large store is looked at less often, so that no watch takes much of a worker's time.
    pause = max(5 if row.connection else 1, len(found) / 1000)
    async with engine.platform.db.transaction() as tx:
        if await _HAND_BACK.first(tx, pause=pause, failed=False, **lease):
            await _fire(engine, tx, target, store, {each.path: each for each in found}, began)


async def _fire(
    engine: Engine,
    tx: Transaction,
    target: Target,
    store: Store,
    found: dict[str, Stat],
    looked_at: float,
) -> None:
    config: FileArrives = target.version.trigger
    watch = {"flow_id": target.version.flow_id, "store_id": store.row.id}
    await _NOTE.all(tx, paths=list(found), versions=[f.version for f in found.values()], **watch)
    whole = await _SETTLED.all(
        tx, looked_at=looked_at, settle=config.settle, most=_AT_ONCE, **watch
    )

    async def start_run(file: Row) -> None:
        path, origin = file
        cause = decode_context(origin) if origin else Context()
        if cause.test:
            return
        context = Context(chain=[*cause.chain, f"file:{config.store}"])
        launch = RunRequest("file", store.reference(found[path]), context)
        if (run_id := await start_triggered_run(engine, tx, target, launch)) and config.folders:
            await _FOLLOW.all(tx, run_id=run_id, path=path, version=found[path].version, **watch)

    whole.sort(key=lambda row: (found[row[0]].modified, row[0]))
    files = {f"{watch['flow_id']} {row[0]!r}": row for row in whole}
    if left := await _FILES.each(files, start_run, tx):
        await _UNSETTLE.all(tx, paths=[files[key][0] for key in left], **watch)


async def complain(
    engine: Engine, tx: Transaction, target: Target, what: str, fault: Refusal | TimeoutError
) -> None:
    """A failed run, so that it is seen and raises the flow's alerts."""
    if not isinstance(fault, Refusal):
        fault = Refusal("The store did not answer in time.", "timeout")
    cause = f"{what} {fault.message} Headrace keeps trying."
    await start_triggered_run(
        engine, tx, target, failed_at_start(RunRequest("file", {}), fault.code, cause)
    )
