"""What of a run's trail its flow's `save_on` and `log` let people see, and let stay stored."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cachetools import LRUCache

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declare import step_types
from headrace.engine.flows.document import Document
from headrace.engine.flows.graph import CLOSER
from headrace.engine.outcomes import RETRIABLE, Entry
from headrace.engine.runs.record import Run
from headrace.tenants.database import Executor, Sql

_DOCUMENT = Sql("SELECT document FROM flow_versions WHERE id = :id")


def is_settled(run: Run) -> bool:
    """Whether neither Retry nor Needs attention can want the run's journal any more."""
    return not (run.open or run.status in RETRIABLE or run.unresolved)


@dataclass(frozen=True, slots=True)
class Keeping:
    statuses: frozenset[str]
    kinds: list[str]
    """The kinds of detail that are off and that some step has."""
    fields: dict[str, frozenset[str]]
    """By step, those that are withheld, as `input.body`."""
    steps: frozenset[str]
    other_fields: frozenset[str]
    """Withheld from a step that only an earlier attempt's version had, whatever its type was."""

    def hides_trail(self, run: Run) -> bool:
        return run.status not in self.statuses and run.version is not None and not run.open

    def drops_trail(self, run: Run) -> bool:
        return self.hides_trail(run) and is_settled(run)

    def notice(self, run: Run) -> str | None:
        if self.drops_trail(run):
            return f"The trail was not kept: the flow's save_on leaves out {run.status}."
        if self.hides_trail(run):
            return (
                f"The trail is not shown: the flow's save_on leaves out {run.status}. "
                "What Retry needs is still stored."
            )
        if self.kinds:
            return f"Some detail is left out: the flow's log has {' and '.join(self.kinds)} off."
        return None

    async def withhold(
        self, entry: Entry, opened: Callable[[Json], Awaitable[Json]] | None = None
    ) -> None:
        """`opened` fetches an output that is stored apart."""
        known = entry.step.removesuffix(CLOSER) in self.steps
        if fields := self.fields.get(entry.step) if known else self.other_fields:
            output = await opened(entry.output) if opened else entry.output
            entry.input = _without(entry.input, "input", fields)
            entry.output, entry.changes = _without(output, "output", fields), None
            entry.seed = None


def _without(value: Json, part: str, fields: frozenset[str]) -> Json:
    if type(value) is not dict:
        return value
    return {key: member for key, member in value.items() if f"{part}.{key}" not in fields}


_BY_VERSION: LRUCache[str, Keeping] = LRUCache(5000)


def keeping_in(document: Document, run: Run) -> Keeping:
    """`document` is that of the run's version."""
    if known := _BY_VERSION.get(run.version_id):
        return known
    log = document.settings.log
    # Whoever builds a flow must see what its test read, unless the flow says otherwise.
    off = {kind for kind, on in log if not on and (run.version or kind in log.model_fields_set)}
    kinds: set[str] = set()
    fields: dict[str, frozenset[str]] = {}
    for name, step in document.steps.items():
        detail = {k: each for k, each in step_types()[step.type].detail.items() if k in off}
        if detail:
            kinds.update(detail)
            fields[name] = frozenset().union(*detail.values())
    details = (each for kind in step_types().values() for each in kind.detail.items())
    other_fields = frozenset(field for kind, named in details if kind in off for field in named)
    statuses = frozenset(document.settings.save_on)
    keeping = Keeping(statuses, sorted(kinds), fields, frozenset(document.steps), other_fields)
    return _BY_VERSION.setdefault(run.version_id, keeping)


async def keeping_of(on: Executor, run: Run) -> Keeping:
    if known := _BY_VERSION.get(run.version_id):
        return known
    ((document,),) = await _DOCUMENT.all(on, id=run.version_id)
    return keeping_in(Document.model_validate(data.decode(document)), run)
