"""A run's trail as the API gives it: one item for each step and iteration."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

from msgspec.structs import replace as replace_fields

from headrace.base.data import Json
from headrace.base.times import iso
from headrace.engine.declarations.outcomes import UNFINISHED, Entry, Key
from headrace.engine.flows.graph import CLOSER
from headrace.engine.runs.record import Progress, Run, Underway
from headrace.features.monitoring import trail
from headrace.features.monitoring.step_history import Record, StepHistory, sends_in
from headrace.features.monitoring.trail import LargeValues, Place, TrailFilter
from headrace.tenants.scope import Scope

_PAGE_BYTES = 32 * 1024 * 1024


def item_of(run: Run, entry: Entry) -> dict[str, Json]:
    began = entry.status != "skipped"
    decision = entry.decision and {
        "resolution": entry.decision.resolution or None,
        "by": entry.decision.by or None,
        "at": iso(entry.decision.at) if entry.decision.at else None,
    }
    return {
        "step": entry.step.removesuffix(CLOSER),
        "iteration": list(entry.iteration),
        "status": entry.status,
        "outlet": entry.outlet if entry.status not in ("running", "waiting", "unknown") else None,
        "attempts": entry.attempts if began else 0,
        "tries": entry.pending.tries if entry.pending else [],
        "input": entry.input,
        "output": entry.output,
        "error": entry.error,
        "printed": entry.printed,
        "started_at": iso(run.queued_at + entry.started / 1000) if began else None,
        "duration_ms": (entry.micros + entry.waited) / 1000,
        "working_ms": entry.micros / 1000,
        "decision": decision,
    }


def as_recorded(entry: Entry, record: Record) -> Entry:
    """Update an entry with what is known later, such as that its write was never answered."""
    if entry.status in UNFINISHED:
        status = "running" if record.status == "sending" else record.status
        entry = replace_fields(entry, status=status, output=None, outlet=None)
        if status == "error" and entry.pending:
            *tries, entry.error = entry.pending.tries
            entry.pending = replace_fields(entry.pending, tries=tries)
    entry.decision = record.decision
    return entry


class _Step(NamedTuple):
    """One step in one iteration."""

    records: list[Record]
    entry: Entry | None = None
    """The entry of its last record, if that has already been read."""
    cursor: str | None = None
    """Only a finished step has one."""
    underway: Underway | None = None


def _unfinished(
    history: StepHistory, underway: dict[Key, Underway], wanted: TrailFilter
) -> Iterator[_Step]:
    for key in history.unfinished():
        records = history.records_of(key)
        if key in underway or not sends_in(records):
            continue
        if wanted.matches(Entry(*key, records[-1].state)):
            yield _Step(records)
    for key, each in underway.items():
        if not wanted.matches(each):
            continue
        records = history.records_of(key)
        if records and records[-1].sent and records[-1].started == each.started:
            yield _Step(records, underway=each)
        else:
            now = Record((history.pieces, 0), history.pieces, each.status, each.started)
            before = [record for record in records if record.started != each.started or record.sent]
            yield _Step([*before, now], Entry(*key, each.status, each.started), underway=each)


async def _steps(
    scope: Scope, history: StepHistory, wanted: TrailFilter, cursor: str, limit: int
) -> tuple[list[_Step], str | None]:
    progress, steps = history.run.progress or Progress(), list[_Step]()
    underway = {(each.step, each.iteration): each for each in progress.underway}
    found = trail.entries(scope, history.run, replace(wanted, all_attempts=True), cursor)
    async with aclosing(found):
        async for at, entry in found:
            place = Place.parse(at)
            if history.is_latest(place, entry) and (entry.step, entry.iteration) not in underway:
                if len(steps) == limit:
                    return steps, at
                steps.append(_Step(history.records_at(place, entry), entry, at))
    return [*steps, *_unfinished(history, underway, wanted)], None


async def read_trail(
    scope: Scope, run: Run, wanted: TrailFilter, cursor: str, limit: int
) -> tuple[list[dict[str, Json]], str | None]:
    """A page of whole items, and the next page's cursor. Unfinished steps end the last page."""
    history, large = await trail.read_history(scope, run), LargeValues(scope, run)
    steps, following = await _steps(scope, history, wanted, cursor, limit)
    unread = (step.records[:-1] if step.entry else step.records for step in steps)
    read = await trail.entries_at(scope, run, (each.place for some in unread for each in some))

    async def whole_item(record: Record, entry: Entry | None = None) -> dict[str, Json]:
        item = item_of(run, as_recorded(entry or read[record.place], record))
        item["input"] = await large.fill(item["input"])
        item["output"] = await large.fill(item["output"])
        item["sent"], item["run_attempt"] = record.sent, history.attempt_of(record)
        return item

    items: list[dict[str, Json]] = []
    for records, entry, at, underway in steps:
        if at and large.size > _PAGE_BYTES:
            return items, at
        item = await whole_item(records[-1], entry)
        item["sends"] = sends_in(records)
        item["earlier"] = [await whole_item(record) for record in records[:-1]]
        if underway:
            item |= {"status": underway.status, "due_at": underway.due and iso(underway.due)}
        items.append(item)
    return items, following


async def failed_payloads(
    scope: Scope, run: Run, cursor: str = ""
) -> AsyncGenerator[tuple[str, dict[str, Json]]]:
    """Yield the Loop items that were set aside, each with the cursor that starts at it."""
    large = LargeValues(scope, run)
    async for place, entry in trail.entries(scope, run, TrailFilter(set_aside=True), cursor):
        item = {
            "loop": entry.step.removesuffix(CLOSER),
            "iteration": list(entry.iteration),
            "index": entry.iteration[-1],
            "item": await large.fill(entry.output),
            "error": entry.error,
        }
        yield place, item
