"""`move_to` and `error_to`: where a file goes once the run that it started has ended."""

from pathlib import PurePosixPath
from typing import cast

from headrace.base.database import Row, Sql
from headrace.base.errors import Refusal
from headrace.engine.declarations.files import Glob
from headrace.engine.declarations.outcomes import OPEN, SUCCEEDED
from headrace.engine.dispatch.reconciler import FAILURES_TO_REPORT, report_failure
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.features.files.backend import Stat, StorageBackend
from headrace.features.files.stores import open_store
from headrace.features.files.tables import FileStore
from headrace.features.files.triggers import FileArrives

ORDER_MOVE = Sql("UPDATE file_moves SET due_at = clock_now() WHERE run_id = :id")
TAKE_MOVES = Sql("""
WITH due AS MATERIALIZED (
    SELECT run_id, path FROM file_moves WHERE due_at <= clock_now() LIMIT 100 FOR UPDATE SKIP LOCKED
)
UPDATE file_moves m SET due_at = date_trunc('second', clock_now()) + interval '5 minutes'
FROM due JOIN runs r ON r.id = due.run_id WHERE (m.run_id, m.path) = (due.run_id, due.path)
RETURNING m.*, r.version_id, r.status
""")
_SET_NEXT_PATH = Sql(
    "UPDATE file_moves SET next_path = :to WHERE run_id = :run_id AND path = :path"
)
_DONE = Sql("""
UPDATE file_moves SET now_path = :now_path, now_version = :now_version, next_path = NULL,
    due_at = nullif(due_at, :due_at)
WHERE run_id = :run_id AND path = :path
""")
_FAILED = Sql("""
UPDATE file_moves SET failures = failures + 1,
    due_at = clock_now() + make_interval(secs => least(10 * (failures + 1), 600))
WHERE run_id = :run_id AND path = :path RETURNING failures
""")


async def move(engine: Engine, order: Row) -> None:
    version, values = await engine.versions.get(order["version_id"]), dict(order)
    config = cast(FileArrives, version.trigger)
    folder = config.move_to if order["status"] in (*SUCCEEDED, "duplicate") else config.error_to
    try:
        if folder and order["status"] not in OPEN and not order["now_path"].startswith(folder):
            row = await version.scope.read(FileStore, config.store)
            to = folder + order["path"].removeprefix(Glob.of(config.pattern).folder)
            async with open_store(version.scope, row) as store:
                if moved := await _move(engine, store.backend, order, to):
                    values.update(now_path=moved.path, now_version=moved.version)
    except Refusal as fault:
        async with engine.platform.db.transaction() as tx:
            if [row[0] for row in await _FAILED.using(tx, values)] == [FAILURES_TO_REPORT]:
                what = f"{order['now_path']!r} cannot be moved to {folder}."
                cause = f"{what} {fault.message} Headrace keeps trying."
                target = Target(version, None, True, False)
                await report_failure(engine, tx, target, fault.code, cause)
    else:
        await _DONE.using(engine.platform.db.pool, values)


async def _move(engine: Engine, backend: StorageBackend, order: Row, to: str) -> Stat | None:
    """Never overwrites a file. One that has changed since stays where it is, for its own run."""
    found = await backend.stat(order["now_path"])
    if found is None or found.version != order["now_version"]:
        # A worker may have died between the move and its record.
        return await backend.stat(order["next_path"]) if order["next_path"] else None
    if await backend.stat(to):
        wanted = PurePosixPath(to)
        to = str(wanted.with_stem(f"{wanted.stem[:50]}-{order['run_id']}"))
    await _SET_NEXT_PATH.all(
        engine.platform.db.pool, to=to, run_id=order["run_id"], path=order["path"]
    )
    return await backend.move(found.path, to)
