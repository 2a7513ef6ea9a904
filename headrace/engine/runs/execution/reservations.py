"""Tracks what a run's steps have reserved (`StepType.release`), and whether a write followed.

A reservation that no write has followed is released in the commit that fails its run or Loop item.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from headrace.base.data import Json
from headrace.engine.declarations.outcomes import FREED, SET_ASIDE, Entry, Key
from headrace.engine.flows.graph import CLOSER, Graph, Node
from headrace.engine.runs.context import RunContext
from headrace.engine.runs.core.walk import Walk

_WHOLE_RUN: Key = ("", ())


class ReservationsRecord(Struct, array_like=True):
    reserved: list[tuple[Key, Json]]
    by_scope: list[tuple[Key, list[Key]]]
    writes: list[tuple[Key, set[Key]]]


class Reservations:
    def __init__(self, graph: Graph, shared: RunContext) -> None:
        self._graph, self._shared = graph, shared
        self._reserved: dict[Key, Json] = {}
        """The output of each step that has a reservation."""
        self._by_scope: defaultdict[Key, list[Key]] = defaultdict(list)
        """The reservations made in each Loop, in each of its passes, and in the whole run."""
        self._writes: defaultdict[Key, set[Key]] = defaultdict(set)
        """The writes after each reserving step, by the part of the iteration that the two share."""

    def record(self, walk: Walk, reusing: bool) -> ReservationsRecord:
        """Return the state for a snapshot. `reusing`: earlier attempts' results are yet to come."""
        if not reusing:
            self._forget_settled(walk)
        return ReservationsRecord(
            [*self._reserved.items()], [*self._by_scope.items()], [*self._writes.items()]
        )

    def restore(self, record: ReservationsRecord) -> None:
        self._reserved.update(record.reserved)
        self._by_scope.update(record.by_scope)
        self._writes.update(record.writes)

    def _forget_settled(self, walk: Walk) -> None:
        """One finished write is enough to keep a reservation for good."""
        for scope, writes in list(self._writes.items()):
            settled = (key for key in writes if key not in walk.open)
            if write := next((key for key in settled if key not in walk.unknown_writes), None):
                self._writes[scope] = {write}
            if (write and self._reserved.pop(scope, None) is not None) or not writes:
                del self._writes[scope]
        for scope, keys in list(self._by_scope.items()):
            keys[:] = (key for key in keys if key in self._reserved)
            if not keys:
                del self._by_scope[scope]

    def track(self, entry: Entry) -> None:
        node, key = self._graph.nodes.get(entry.step), (entry.step, entry.iteration)
        if node is None or node.id in self._shared.mocks:
            return
        kind = node.action.kind
        # A dropped write keeps the reservation, or the next run with the same key would send it.
        maybe_written = entry.outcome_unknown or entry.dropped
        if entry.status == FREED:
            self._reserved.pop(key, None)
        elif kind.release and (entry.status, entry.outlet) == ("success", "done"):
            self._reserved[key] = entry.output
            self._by_scope[_WHOLE_RUN].append(key)
            for depth, loop in enumerate(node.loops):
                self._by_scope[loop, entry.iteration[:depth]].append(key)
                self._by_scope[loop, entry.iteration[: depth + 1]].append(key)
        elif kind.commits:
            has_child = type(entry.output) is dict and "run_id" in entry.output
            acted = maybe_written or has_child or entry.status in ("success", "waiting")
            if acted and not kind.repeatable(node.action.raw):
                for writes in self._writes_of(node, entry):
                    writes.add(key)
        elif kind.writes_with(entry.input or node.action.raw):
            only_read = entry.pending and entry.pending.then == "read"
            wrote = maybe_written or (entry.status == "success" and not only_read)
            for writes in self._writes_of(node, entry):
                (writes.add if wrote else writes.discard)(key)

    def _writes_of(self, node: Node, entry: Entry) -> Iterator[set[Key]]:
        for holder in self._graph.reserving_nodes:
            if not node.ancestors.isdisjoint({holder.id, *holder.loops} - set(node.loops)):
                shared = len(set(holder.loops) & set(node.loops))
                yield self._writes[holder.id, entry.iteration[:shared]]

    def release_failed_items(self, derived: list[Entry]) -> list[Entry]:
        """Release the reservations of failed items and Loops. Return the entries to journal."""
        return [
            freed
            for entry in derived
            if entry.status in (SET_ASIDE, "error")
            for freed in self._free((entry.step.removesuffix(CLOSER), entry.iteration))
        ]

    def release_all(self) -> list[Entry]:
        return self._free(_WHOLE_RUN)

    def _free(self, failed: Key) -> list[Entry]:
        freed: list[Entry] = []
        outputs: defaultdict[str, list[Json]] = defaultdict(list)
        for step, iteration in self._by_scope.pop(failed, ()):
            depths = range(len(failed[1]), len(iteration) + 1)
            written = any(self._writes.get((step, iteration[:depth])) for depth in depths)
            if not written and (step, iteration) in self._reserved:
                outputs[step].append(self._reserved.pop((step, iteration)))
                freed.append(Entry(step, iteration, FREED, outlet=None))
        for step, reserved in outputs.items():
            self._shared.writer.on_next_commit.append(partial(self._release, step, reserved))
        return freed

    async def _release(self, step: str, outputs: list[Json]) -> None:
        release, tx = self._graph.nodes[step].action.kind.release, self._shared.writer.tx
        assert release and tx
        await release(tx, self._shared.run_id, outputs)
