"""Polls a File Store. The transaction that marks a version of a file as seen queues its run."""

from headrace.base.batches import Batch
from headrace.base.database import Row, Sql, Transaction
from headrace.engine.declarations.trigger_config import Poll, StartRun, TriggerContext
from headrace.engine.runs.record import Context, decode_context
from headrace.features.files.stores import open_store
from headrace.features.files.tables import FileStore

_BATCH_SIZE = 200

_RECORD_SIGHTINGS = Sql("""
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
_TAKE_SETTLED = Sql("""
WITH settled AS MATERIALIZED (
    SELECT s.path, o.context FROM file_sightings s
    LEFT JOIN file_origins o USING (store_id, path, version)
    WHERE flow_id = :flow_id AND store_id = :store_id
        AND since <= :listed_at::timestamptz - make_interval(secs => :settle)
    ORDER BY since, path LIMIT :limit
)
UPDATE file_sightings s SET since = NULL FROM settled
WHERE flow_id = :flow_id AND store_id = :store_id AND s.path = settled.path
RETURNING s.path, settled.context
""")
_PUT_BACK = Sql("""
UPDATE file_sightings SET since = clock_now()
WHERE flow_id = :flow_id AND store_id = :store_id AND path = ANY(:paths::text[])
""")
_PLAN_MOVE = Sql("""
INSERT INTO file_moves (run_id, path, store_id, version, now_path, now_version)
VALUES (:run_id, :path, :store_id, :version, :path, :version) ON CONFLICT (run_id, path)
DO UPDATE SET version = excluded.version, now_version = excluded.now_version
""")
_FILES = Batch("The start of a run for a file of flow")


async def poll_store(
    context: TriggerContext, slug: str, pattern: str, move_folders: tuple[str, ...], settle: float
) -> Poll:
    scope = context.scope
    listed_at, row = scope.platform.clock.now(), await scope.read(FileStore, slug)
    async with open_store(scope, row) as store:
        found = {each.path: each for each in await store.matching(pattern, move_folders)}
    watch = {"flow_id": context.flow_id, "store_id": row.id}

    async def record(tx: Transaction, start_run: StartRun) -> None:
        async def start(file: Row) -> None:
            path, origin = file
            cause = decode_context(origin) if origin else Context()
            if cause.test:
                return
            run_id = await start_run(store.reference(found[path]), [*cause.chain, f"file:{slug}"])
            if run_id and move_folders:
                await _PLAN_MOVE.all(
                    tx, run_id=run_id, path=path, version=found[path].version, **watch
                )

        versions = [each.version for each in found.values()]
        await _RECORD_SIGHTINGS.all(tx, paths=list(found), versions=versions, **watch)
        settled = await _TAKE_SETTLED.all(
            tx, listed_at=listed_at, settle=settle, limit=_BATCH_SIZE, **watch
        )
        settled.sort(key=lambda file: (found[file[0]].modified, file[0]))
        files = {f"{context.flow_id} {file[0]!r}": file for file in settled}
        if failed := await _FILES.each(files, start, tx):
            await _PUT_BACK.all(tx, paths=[files[key][0] for key in failed], **watch)

    # A large store is listed less often, so that no trigger takes much of a worker's time.
    return Poll(interval=max(5 if row.connection else 1, len(found) / 1000), record=record)
