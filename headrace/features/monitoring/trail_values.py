"""Reads one value of a run, or a part of it, loading only the large values on its path."""

from contextlib import aclosing

from headrace.base.data import Json
from headrace.base.errors import NotFound
from headrace.engine.controls.unknown_writes import decisions_of, unresolved_of
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.runs.reading import get_context
from headrace.engine.runs.record import Run
from headrace.features.monitoring import trail
from headrace.features.monitoring.timeline import StepKey
from headrace.tenants.scope import Scope


async def entry_at(scope: Scope, run: Run, place: str) -> Entry:
    found = trail.entries(scope, run, trail.TrailFilter(unfinished=True, all_attempts=True), place)
    async with aclosing(found):
        first = await anext(found, None)
    if first is None or first[0] != place:
        raise NotFound("The run's trail has no such entry.")
    return first[1]


async def _sent(scope: Scope, run: Run, write: StepKey) -> Entry | None:
    writes = [*await unresolved_of(scope, run), *await decisions_of(scope, run)]
    return next((e for e in writes if (e.step, e.iteration) == write), None)


async def value_at(scope: Scope, run: Run, source: str, path: list[Json]) -> Json:
    """`source` is `payload`, `request`, `response`, an entry's place and `input` or `output`
    (`0.3.output`), or an unresolved or decided write's place and `sent` (`pay.2.sent`)."""
    place, _, part = source.rpartition(".")
    value: Json
    if source == "payload":
        value = trail.LargeRef(0)
    elif source == "request":
        value = (await get_context(scope, run.id)).request
    elif source == "response":
        value = run.response and run.response.body
    elif part in ("input", "output"):
        value = getattr(await entry_at(scope, run, place), part)
    elif part == "sent" and (sent := await _sent(scope, run, StepKey.parse(place))):
        value = sent.input
    else:
        raise NotFound("The run has no such value.")
    large = trail.LargeValues(scope, run)
    for key in path:
        value = await large.resolve(value)
        in_list = type(value) is list and type(key) is int and 0 <= key < len(value)
        if not (in_list or (type(value) is dict and type(key) is str and key in value)):
            raise NotFound("The value has no such part.")
        value = value[key]
    return await large.fill(value)
