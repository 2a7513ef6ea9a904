"""The data that a step would see, taken from earlier runs and pinned outputs."""

import re
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from graphlib import CycleError
from itertools import islice

from pydantic import Field, ValidationError

from headrace.base import data
from headrace.base.data import Json, decode
from headrace.base.database import Sql
from headrace.base.errors import NotFound, Refusal
from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.outcomes import Changes, Entry
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.templates import Mode, compile_value, references_in
from headrace.engine.flows.check_references import FIXED_ROOTS
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.document import RESERVED, Document, Trigger
from headrace.engine.flows.source import Draft
from headrace.engine.flows.topology import Topology
from headrace.engine.runs import reading
from headrace.engine.runs.record import Run
from headrace.features.monitoring import run_list, trail
from headrace.features.monitoring.run_filters import RunFilter
from headrace.tenants.scope import Scope
from headrace.tenants.variables.store import values_of

_MAX_SCANNED = 2000
"""Steps inside Loops are looked for among this many of a run's first entries."""
_MAX_SHOWN = {"items": 20, "keys": 200, "characters": 500, "values": 5000}
_SHORT_PAYLOAD = Sql("SELECT payload FROM runs WHERE id = :id AND octet_length(payload) <= 4000")


class Trial(Config):
    """An unsaved draft, with the data to test it on."""

    document: Draft
    step: str | None = None
    run: str | None = None
    """The run whose payload and outputs are used as test data."""
    payload: Json = None
    """If given, it replaces that run's payload."""
    mocks: dict[str, Json] = Field({})
    """For a step's id, the output to use in its place."""
    results: dict[str, tuple[str, str]] = Field({})
    """For a step whose result comes from another run: that run's id, and the step's id in it."""


@dataclass(slots=True)
class Sample:
    document: Document
    data: dict[str, Json]
    """What `$` holds, as far as is known."""
    readable: list[str] = field(default_factory=list)
    """The steps that the step may read, nearest first."""
    later: list[str] = field(default_factory=list)
    """The steps that only its deferred fields may read."""
    repeating: tuple[str, ...] = ()
    """The Loops whose value here is the current item, not their output."""
    sources: list[str] = field(default_factory=list)
    entry: Entry | None = None
    """The step's own last result."""


async def latest_run(scope: Scope, flow_id: str) -> Run | None:
    """The last test of the whole flow among its recent runs, or else its last real run."""
    recent = (await run_list.list_runs(scope, RunFilter(flow_id), 50)).runs
    tests = (run for run in recent if run.trigger == "test")
    return next(tests, None) or next((run for run in recent if run.version), None)


async def tested_payload(scope: Scope, flow_id: str) -> Json:
    """What the last test began with, if that is short enough to offer as an example. A real
    run's is never offered: sending it again would repeat someone's order."""
    run = await latest_run(scope, flow_id)
    if not run or run.version:
        return None
    found = await _SHORT_PAYLOAD.first(scope.db, id=run.id)
    return found and decode(found["payload"])


async def start_of(scope: Scope, trial: Trial) -> dict[str, Json]:
    """`$.trigger` and `$.request`, where they are known."""
    roots = {}
    if trial.run:
        with suppress(NotFound):
            roots["trigger"], context = await reading.get_start(scope, trial.run)
            roots |= {"request": context.request} if context.request else {}
    return roots | ({"trigger": trial.payload} if "payload" in trial.model_fields_set else {})


async def _entries(scope: Scope, run_id: str, steps: set[str]) -> dict[str, Entry]:
    """The first result of each of these steps."""
    try:
        run = await reading.get_run(scope, run_id)
    except NotFound:
        return {}
    found: dict[str, Entry] = {}
    unmasked = scope.can("builder")
    large, left = trail.LargeValues(scope, run, unmasked), _MAX_SCANNED
    for top in (False, True):
        wanted = trail.TrailFilter(top, unmasked=unmasked)
        async with aclosing(trail.entries(scope, run, wanted)) as entries:
            async for _, entry in entries:
                if entry.step in steps and entry.status != "skipped" and entry.step not in found:
                    entry.output = await large.fill(entry.output)
                    entry.input = await large.fill(entry.input)
                    found[entry.step] = entry
                if len(found) == len(steps):
                    return found
                if not (left := left - 1):
                    break
        if left:
            break
    return found


async def _results(scope: Scope, trial: Trial, steps: list[str]) -> dict[str, Entry]:
    by_run: dict[str, dict[str, str]] = {}
    for name in steps:
        run_id, there = trial.results.get(name, (trial.run, name))
        if run_id:
            by_run.setdefault(run_id, {})[there] = name
    return {
        names[there]: entry
        for run_id, names in by_run.items()
        for there, entry in (await _entries(scope, run_id, set(names))).items()
    }


async def sample_for(scope: Scope, trial: Trial) -> Sample:
    document, name = parse_leniently(trial.document)[0], trial.step or "trigger"
    variables = await values_of(scope) | document.variables
    sample = Sample(document, await start_of(scope, trial) | {"vars": variables})
    _find_readable(sample, name)
    results = await _results(scope, trial, [*sample.readable, name])
    sample.entry = results.get(name)
    for other in reversed(sample.readable):
        kind, config = step_types().get(document.steps[other].type), document.steps[other].config
        changes: Changes | None = None
        if other in sample.repeating:
            _first_item(sample.data, other, config)
        elif other in trial.mocks and kind:
            sample.data[other] = trial.mocks[other]
            changes = kind.pinned(config, trial.mocks[other]).changes
        elif other in results:
            sample.data[other], changes = results[other].output, results[other].changes
        if changes and changes.vars:
            sample.data["vars"] |= changes.vars
    return sample


def _find_readable(sample: Sample, name: str) -> None:
    try:
        topology = Topology(sample.document)
    except CycleError:
        return
    if name not in topology.sources or name == "trigger":
        return
    kind, enclosing = step_types().get(topology.boxes[name].type), topology.loops[name]
    if kind and any(hint.deferred for hint in kind.hints.values()):
        sample.later = [name, *topology.body(name)]
    sample.readable = [
        other
        for other in reversed(topology.order[1:])
        if other in sample.later
        or (
            other in topology.ancestors[name]
            and enclosing[: len(topology.loops[other])] == topology.loops[other]
        )
    ]
    sample.sources, sample.repeating = topology.sources[name], (*enclosing, name)


def _first_item(data: dict[str, Json], name: str, config: dict[str, Json]) -> None:
    with suppress(Refusal):
        items, size = compile_value(config.get("over"))(Env(data)), config.get("batch_size")
        if type(items) is list and items:
            data[name] = {"item": items[:size] if type(size) is int else items[0], "index": 0}


def expected(sample: Sample, name: str) -> Json:
    """The fields that a source without data will have, each as null."""
    if name == "trigger":
        return _expected_payload(sample.document.trigger)
    if name in RESERVED:
        return dict.fromkeys(FIXED_ROOTS.get(name, {}).get("properties", ()))
    kind = step_types().get(sample.document.steps[name].type)
    known = kind.output_schema.get("properties", ()) if kind else ()
    return dict.fromkeys(("item", "index") if name in sample.repeating else known)


_TRIGGER_PATH = re.compile(r"\$\.trigger((?:\.[^\W\d]\w*(?:-\w+)*){1,10})")


def fields_read(document: Json) -> Json:
    """A payload to fill in: the fields that the flow reads, each null."""
    sample: dict[str, Json] = {}
    for path in _TRIGGER_PATH.findall(data.encode(document).decode())[:200]:
        *above, last = path[1:].split(".")
        place = sample
        for key in above:
            place[key] = place.get(key) or {}
            place = place[key]
        place.setdefault(last, None)
    return sample


def _expected_payload(trigger: Trigger) -> Json:
    if not (kind := trigger_types().get(trigger.type)):
        return {}
    try:
        inputs = kind.config.model_validate(trigger.config).payload_fields
    except ValidationError:
        inputs = []
    declared = dict.fromkeys(kind.output_schema.get("properties", ()))
    return declared | {each.name: each.default for each in inputs}


def preview(sample: Sample, text: str, mode: Mode) -> dict[str, Json]:
    """The `value` of a field's text, its `error`, or the source that it `needs` data from."""
    try:
        evaluate = compile_value(text, mode)
        for found in references_in(text, mode):
            root = found.keys[0]
            if root not in sample.data and root in (*RESERVED, *sample.readable):
                return {"needs": root}
        return {"value": abridged(evaluate(Env(sample.data)))}
    except Refusal as refusal:
        return {"error": refusal.message}


def abridged(value: Json) -> Json:
    """The beginning of a value, enough to show. `…` stands where something is left out."""
    left = _MAX_SHOWN["values"]

    def cut(part: Json) -> Json:
        nonlocal left
        left -= 1
        if type(part) is str:
            return part[: _MAX_SHOWN["characters"]] + "…" * (len(part) > _MAX_SHOWN["characters"])
        if type(part) not in (dict, list):
            return part
        if left < 0:
            return "…"
        if type(part) is dict:
            kept = {key: cut(item) for key, item in islice(part.items(), _MAX_SHOWN["keys"])}
            return kept | (
                {"…": f"{len(part) - len(kept):,} more"} if len(part) > len(kept) else {}
            )
        items = [cut(item) for item in part[: _MAX_SHOWN["items"]] if left >= 0]
        return items + [f"… {len(part) - len(items):,} more"] * (len(part) > len(items))

    return cut(value)
