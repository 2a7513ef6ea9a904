"""All that a replay knows of a run. Written as YAML, it is a test case."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from headrace.base.data import Json
from headrace.engine.declarations.outcomes import (
    FREED,
    SET_ASIDE,
    Changes,
    Ended,
    Entry,
    Failure,
    Iteration,
    Key,
    Response,
    StepError,
)
from headrace.engine.flows.graph import CLOSER, Graph, Node

UNFINISHED = "(unfinished)"
FAILED = "(failed)"
_OF_THE_WALK = frozenset({"done", "error", "unknown"})
_WHEN = frozenset({"cron", "every", "timezone", "missed", "rate_limit", "settle", "order"})
_ADMITS = frozenset({"when", "inputs", "fields"})
_WORDS = frozenset({"title", "description", "thanks"})


class Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Written without what is empty. A misspelt field is refused."""


class Call(Part):
    """What a step asked of anything outside its run, and the answer."""

    type: str
    input: dict[str, Json] = {}
    after: list[str] = []
    """The nearest steps that led to it and made calls."""
    overlaps: bool = False
    """Whether a Loop around it ran several passes at once."""
    answered: bool = True
    output: Json = None
    outlet: str = "done"
    error: Failure | None = None
    doubtful: bool = False
    changes: Changes | None = None
    ms: int = 0
    policy: dict[str, Json] | None = None
    """The step's, if the answer depended on it."""
    connected: list[str] = []
    """The step's own outlets that led somewhere."""
    withheld: list[str] = []
    """The fields that the flow's `log` kept out, as `output.body`."""


class Step(Part):
    """One step in one pass."""

    step: str
    iteration: Iteration = ()
    took: str = "done"
    """An outlet, or FAILED with no way on, or UNFINISHED."""
    at: int = 0
    """Milliseconds after the run was queued."""
    seed: str | None = None
    call: Call | None = None
    answered_after: list[str] = []
    """For a step that gave the response: those that led to it and made calls."""

    @property
    def key(self) -> Key:
        return self.step, self.iteration


class Origin(Part, kw_only=True):
    """Where and how the run began, as `$.run` tells it."""

    id: str
    server: str
    tenant: str
    solution: str
    flow: str
    version: int | None = None
    trigger: str
    queued_at: str
    attempt: int = 1
    caller: Json = None


class Recording(Part, kw_only=True):
    run: Origin
    payload: Json
    """Without the inputs that had their default."""
    trigger: dict[str, Json] = {}
    """What the trigger listened to, if it started the run."""
    request: Json = None
    variables: dict[str, Json] = {}
    mocks: dict[str, Json] = {}
    settings: dict[str, Json] = {}
    """Those that answers can depend on."""
    steps: list[Step] = []
    """In the order in which they finished."""
    not_run: list[str] = []
    status: Ended
    error: Failure | None = None
    response: Response | None = None
    missing: str | None = None
    """Why there is nothing to replay."""


def settings_of(graph: Graph) -> dict[str, Json]:
    named = {"auto_retry", "continue_after_cancelled"}
    return graph.settings.model_dump(include=named, exclude_defaults=True)


def source_of(config: Any, graph: Graph, origin: Origin) -> dict[str, Json]:
    """The trigger's config, without what a replay tries for itself or has no bearing on a run."""
    if origin.trigger != graph.document.trigger.type:
        return {}
    passed_over = _WHEN | _ADMITS | _WORDS
    return dict(config.model_dump(mode="json", exclude=passed_over, exclude_defaults=True))


def policy_of(node: Node) -> dict[str, Json]:
    return node.policy.model_dump(exclude={"on_failure"}, exclude_defaults=True)


def own_outlets(node: Node) -> frozenset[str]:
    """The connected outlets that the step itself may heed."""
    return node.connected - _OF_THE_WALK


def question(node: Node, given: dict[str, Json]) -> dict[str, Json]:
    """A step's input as the other side meets it. Its secrets are still markers."""
    action = node.action
    if action.markers.names:
        with suppress(KeyError):  # They stood in a field that was withheld.
            given = action.markers.together(given, None)
    if unsent := action.kind.unsent:
        return {key: value for key, value in given.items() if key not in unsent}
    return given


def _reaches_out(node: Node, entry: Entry) -> bool:
    kind = node.action.kind
    if entry.input is None:
        return False
    if kind.calls_out or kind.live_now:
        return True
    try:
        return kind.reads is not None and kind.reads(node.action.config(entry.input))
    except StepError:
        return False


def _outlet(entry: Entry) -> str:
    """Interned, because msgspec leaves out a default only if it is the same object."""
    return sys.intern(entry.outlet or FAILED)


def _call(node: Node, entry: Entry) -> Call:
    call = Call(type=node.action.kind.type, input=question(node, entry.input))
    if entry.derived or entry.status not in ("success", "error", "running"):
        call.answered = False
        return call
    call.output, call.changes, call.ms = entry.output, entry.changes, entry.micros // 1000
    if entry.error:
        call.error, call.doubtful = entry.error, entry.doubtful
    else:
        call.outlet = _outlet(entry)
    if entry.error or entry.attempts > 1:
        call.policy = policy_of(node)
    call.connected = sorted(own_outlets(node))
    return call


def steps_of(graph: Graph, journal: Iterable[Entry]) -> list[Step]:
    """From the entries of one attempt, in one order whether it was live or a replay."""
    begun: dict[Key, Step] = {}
    settled: dict[Key, Step] = {}
    wide: set[str] = set()
    answering: set[Key] = set()
    for entry in journal:
        key, status = (entry.step, entry.iteration), entry.status
        if changes := entry.changes:
            if changes.repeat and min(changes.repeat.concurrency, changes.repeat.passes) > 1:
                wide.add(entry.step)
            if changes.response and not answering:
                answering.add(key)
        if status in ("skipped", FREED, SET_ASIDE):
            continue
        step = settled.get(key)
        if step is None:
            step = begun.get(key) or Step(
                step=entry.step, iteration=entry.iteration, at=entry.started, seed=entry.seed
            )
            step.took, node = UNFINISHED, graph.nodes.get(entry.step)
            if node and _reaches_out(node, entry):
                step.call = _call(node, entry)
            (settled if status in ("success", "error", "running") else begun)[key] = step
        if step.took == UNFINISHED and status in ("success", "error"):
            step.took = _outlet(entry)
    steps = [*settled.values(), *(step for key, step in begun.items() if key not in settled)]
    nodes = graph.nodes
    callers = {s.step for s in steps if s.call and not nodes[s.step].action.kind.sandboxed}
    order = _order(graph, callers)
    for step in steps:
        if step.call:
            step.call.after = order.get(step.step, [])
            step.call.overlaps = not wide.isdisjoint(nodes[step.step].loops)
        if step.key in answering:
            step.answered_after = sorted(order.keys() & nodes[step.step].ancestors)
    return steps


def _order(graph: Graph, callers: set[str]) -> dict[str, list[str]]:
    """A Loop counts as making the calls of its body."""
    nodes = graph.nodes
    callers = callers.union(*(nodes[name].loops for name in callers))
    order: dict[str, list[str]] = {}
    for name in callers:
        earlier, order[name] = callers & nodes[name].ancestors, []
        while earlier:
            nearest = max(earlier, key=lambda each: (len(nodes[each].ancestors), each))
            order[name].append(nearest)
            earlier -= nodes[nearest].ancestors | {nearest}
    return order


def not_run(graph: Graph, steps: list[Step]) -> list[str]:
    ran = {step.step.removesuffix(CLOSER) for step in steps}
    return [name for name in graph.nodes if name not in ran]
