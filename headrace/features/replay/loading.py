"""Recordings, from stored runs."""

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Row, Sql
from headrace.base.errors import Invalid, NotFound
from headrace.base.times import iso
from headrace.engine.declarations.inputs import Input, from_json
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.versions import Versions
from headrace.engine.runs.journal.large_values import Unpacker, decoder
from headrace.engine.runs.journal.trail_policy import TrailPolicy, trail_policy_in
from headrace.engine.runs.reading import COLUMNS, FROM, run_of
from headrace.engine.runs.record import Run, decode_context, decode_failure, decode_response
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.replay.isolation import HIDDEN
from headrace.features.replay.recording import (
    Origin,
    Recording,
    not_run,
    settings_of,
    source_of,
    steps_of,
)
from headrace.features.replay.replayer import aside_if
from headrace.tenants.scope import Scope

MAX_MB = 16
_BATCH_BYTES = 256 * 1024
_PAGE = 100
_LOOKED_AT = 50_000
_STOPPED = ("cancelled", "worker_crashed", "not_resumable")
"""The codes of endings that came from outside the flow."""

_SIZE = """octet_length(r.payload) + octet_length(r.context)
    + (SELECT coalesce(sum(octet_length(entries)), 0) FROM trail WHERE run_id = r.id)
    + (SELECT coalesce(sum(octet_length(value)), 0) FROM large_values WHERE run_id = r.id)"""
_NEWEST = Sql(f"""
SELECT id, CASE WHEN status IS NOT NULL AND trigger NOT IN ('test', 'step_test') THEN {_SIZE} END
FROM runs r WHERE solution_id = :solution_id AND id < :before
    AND {newest_of("flow_id", ":flow_id", _PAGE)}
""")
_SIZE_OF = Sql(f"SELECT {_SIZE} FROM runs r WHERE id = :id")
_WHOLE = Sql(f"""
SELECT {COLUMNS}, r.response, r.progress, r.context, CASE WHEN :fits THEN r.payload END,
    ARRAY(SELECT (number, entries) FROM trail WHERE run_id = r.id AND :fits ORDER BY number),
    ARRAY(SELECT (number, value) FROM large_values WHERE run_id = r.id AND :fits)
{FROM} WHERE r.id = ANY(:ids::uuid[]) AND r.solution_id = :solution_id ORDER BY r.id DESC
""")


def _masker(server: str) -> Callable[[bytes], bytes]:
    """A callback's or ViewPort's address lets its holder in, so a recording has none."""
    start, slash = "|".join(map(re.escape, (server, quote(server, safe="")))), "(?:/|%2F)"
    callback = rf"callbacks{slash}[0-9a-f-]{{36}}{slash}[0-9a-f]{{24}}"
    address = re.compile(rf"((?:{start}){slash}(?:{callback}|view){slash})[\w-]{{32,40}}".encode())
    return partial(address.sub, rb"\1" + HIDDEN.encode())


class Recordings:
    def __init__(self, versions: Versions, scope: Scope) -> None:
        self._versions, self._scope = versions, scope
        self._mask = _masker(scope.platform.base_url)

    async def latest(self, flow_id: str) -> AsyncGenerator[tuple[Run, Recording]]:
        """Of the flow's real runs that have ended, newest first."""
        scope, before = self._scope, "ffffffff-ffff-ffff-ffff-ffffffffffff"
        pool, within = scope.db, scope.solution.id
        for _ in range(_LOOKED_AT // _PAGE):
            page = await _NEWEST.all(pool, solution_id=within, flow_id=flow_id, before=before)
            for ids, size in _batches(page):
                for row in await self._rows(ids, size):
                    run = run_of(scope, row[:-4])
                    if run.version and not run.open and not decode_context(row[-4]).test:
                        yield run, await self._read(run, row, size)
            if len(page) < _PAGE:
                return
            before = page[-1][0]

    async def of(self, run: Run) -> Recording:
        """Of a run that has ended."""
        for (size,) in await _SIZE_OF.all(self._scope.db, id=run.id):
            for row in await self._rows([run.id], size):
                return await self._read(run_of(self._scope, row[:-4]), row, size)
        raise NotFound("The run has been deleted.")

    async def _rows(self, ids: list[str], size: int) -> list[Row]:
        pool, within = self._scope.db, self._scope.solution.id
        return await _WHOLE.all(pool, ids=ids, solution_id=within, fits=size <= MAX_MB << 20)

    async def _read(self, run: Run, row: Row, size: int) -> Recording:
        scope, mask = self._scope, self._mask
        version = await self._versions.get(run.version_id)
        graph = version.graph
        keeping, context = trail_policy_in(graph.document, run), decode_context(mask(row[-4]))
        origin = Origin(
            id=run.id,
            server=scope.platform.base_url,
            tenant=scope.tenant.slug,
            solution=run.solution,
            flow=run.flow,
            version=run.version,
            trigger=run.trigger,
            queued_at=iso(run.queued_at),
            attempt=run.attempt,
            caller=context.caller,
        )
        recording = Recording(run=origin, payload=None, status=run.status)  # type: ignore[arg-type]
        recording.missing = _missing(run, keeping, fits=row[-3] is not None)
        if recording.missing:
            return recording
        recording.request, recording.variables = context.request, context.vars
        recording.mocks, recording.settings = context.mocks, settings_of(graph)
        recording.error = run.error and decode_failure(mask(row[-7]))
        recording.response = run.response and decode_response(mask(row[-6]))
        long = size > 2 * _BATCH_BYTES
        entries = await aside_if(long, scope.tenant.id, partial(self._unpack, run, row, recording))
        recording.payload = _without_defaults(version.trigger.payload_fields, recording.payload)
        recording.trigger = source_of(version.trigger, graph, origin)
        if keeping.fields:
            for entry in entries:
                await keeping.drop_detail(entry)
        await aside_if(long, scope.tenant.id, partial(_fill, recording, graph, keeping, entries))
        return recording

    def _unpack(self, run: Run, row: Row, recording: Recording) -> list[Entry]:
        """Gives the last attempt's journal, which has what it kept from earlier ones."""
        (payload, pieces, large), mask = row[-3:], self._mask
        recording.payload = data.decode(mask(payload))
        unpacker = Unpacker({n: mask(value) for n, value in large}, {0: recording.payload})
        decode, first = decoder(list[Entry], unpacker), run.progress and run.progress.first_piece
        return [entry for n, piece in pieces if n >= (first or 0) for entry in decode(mask(piece))]


def _without_defaults(inputs: list[Input], payload: Json) -> Json:
    """The stored payload does not say what its sender left out, so this assumes the most."""
    for each in inputs if type(payload) is dict else ():
        with suppress(Invalid, KeyError):
            if data.same(payload[each.name], from_json([each], {})[each.name]):
                payload = {name: value for name, value in payload.items() if name != each.name}
    return payload


def _batches(page: list[Row]) -> list[tuple[list[str], int]]:
    """Ids to fetch together, with their size. A large run comes alone."""
    batches: list[tuple[list[str], int]] = []
    for run_id, size in page:
        if size is None:
            continue
        if batches and (total := batches[-1][1] + size) <= _BATCH_BYTES:
            batches[-1] = ([*batches[-1][0], run_id], total)
        else:
            batches.append(([run_id], size))
    return batches


def _missing(run: Run, keeping: TrailPolicy, fits: bool) -> str | None:
    if keeping.hides_trail(run):
        return keeping.notice(run)
    if run.refused:
        return "The run failed at its trigger, so no step was recorded."
    if run.error and run.error.code in _STOPPED and run.error.step is None:
        return f"The recording stops short. {run.error.message}"
    return None if fits else f"The recording is larger than the {MAX_MB} MB that a replay reads."


def _fill(recording: Recording, graph: Graph, keeping: TrailPolicy, entries: list[Entry]) -> None:
    recording.steps = steps_of(graph, entries)
    recording.not_run = not_run(graph, recording.steps)
    for step in recording.steps if keeping.fields else ():
        if step.call:
            step.call.withheld = sorted(keeping.fields.get(step.step, ()))
