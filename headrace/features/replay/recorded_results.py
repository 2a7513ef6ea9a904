"""Finds the recorded result for a replayed step's call, and checks that it still applies."""

from functools import cached_property

from msgspec.structs import replace

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.outcomes import Changes, Entry, Key, StepError
from headrace.engine.flows.graph import Graph, Node
from headrace.engine.runs.journal.failures import fail
from headrace.features.replay.recording import (
    Call,
    Recording,
    policy_of,
    result_outlets,
    sent_input,
    setting_changed,
)


class NoResult(Exception):
    """No recorded result applies. The message completes a sentence about the step."""


def comparable(values: dict[str, Json]) -> bytes:
    """Encode a step's input for comparison, ignoring the order of its top-level fields."""
    return data.encode(sorted(values.items()))


class RecordedResults:
    def __init__(self, graph: Graph, recording: Recording) -> None:
        self._graph, self._recording = graph, recording
        self._calls: dict[Key, Call] = {s.key: s.call for s in recording.steps if s.call}

    @cached_property
    def _by_input(self) -> dict[tuple[str, bytes], Call]:
        return {(step, comparable(c.input)): c for (step, _), c in reversed(self._calls.items())}

    def result_for(self, node: Node, claim: Entry, exact: bool) -> Entry:
        """Complete a claim with the recorded result, or raise NoResult. Unless `exact`, the result
        may be that of a call with another input."""
        call = self._find(node, claim, exact)
        if reason := self._why_unusable(node, call):
            raise NoResult(reason)
        kind, changes = node.action.kind, call.changes
        if kind.response_fields and call.output is not None:
            pinned = kind.pinned(node.action.raw, call.output).changes
            changes = replace(changes or Changes(), vars=pinned.vars if pinned else None)
            changes = None if changes == Changes() else changes
        entry = replace(claim, status="success", outcome_unknown=False, micros=call.ms * 1000)
        entry.attempts = 1 if call.policy is None else 2  # So that the policy is recorded again.
        if error := call.error:
            fault = StepError(error.code, error.message, call.output, changes)
            fault.outcome_unknown = call.outcome_unknown
            fail(entry, fault)
        else:
            entry.output, entry.outlet, entry.changes = call.output, call.outlet, changes
            entry.status = "running" if changes and changes.repeat else "success"
        return entry

    def _find(self, node: Node, claim: Entry, exact: bool) -> Call:
        call, sent = self._calls.get((claim.step, claim.iteration)), sent_input(node, claim.input)
        if call and call.withheld:
            sent = {k: value for k, value in sent.items() if f"input.{k}" not in call.withheld}
        encoded = comparable(sent)
        same = call is not None and comparable(call.input) == encoded
        # A Loop's items may have moved up or down its list.
        if not same and claim.iteration and (moved := self._by_input.get((node.id, encoded))):
            call, same = moved, True
        if call is None or call.type != node.action.kind.type:
            raise NoResult("the run did not make this call")
        if not call.answered:
            raise NoResult("the run ended before it was answered")
        if not same and (exact or call.error):
            raise NoResult("it failed in the run, and now asks something else")
        return call

    def _why_unusable(self, node: Node, call: Call) -> str | None:
        kind, changes = node.action.kind, call.changes or Changes()
        if any(field.startswith("output.") for field in call.withheld):
            switches = " and ".join(f"log.{name}" for name in kind.detail)
            return f"its answer was not kept, as the flow had {switches} off"
        if not call.error and call.outlet not in kind.outlets_for(node.action.raw):
            return f"it took '{call.outlet}', which it no longer has"
        if call.policy is not None and call.policy != policy_of(node):
            return "a try failed in the run, and its policy has changed since"
        limit = min(filter(None, [node.policy.timeout_ms, node.policy.budget_ms]), default=0)
        if call.policy is None and 0 < limit < call.ms:
            return f"it took {call.ms:,} ms in the run, and now has {limit:,} ms"
        connected_before, connected_now = set(call.connected), result_outlets(node)
        ended = changes.end is not None or changes.drop
        if (call.error and connected_now - connected_before) or call.outlet in (
            connected_before ^ connected_now if ended else connected_before - connected_now
        ):
            return "its result depends on an outlet that is now connected differently"
        name = "continue_after_cancelled"
        if changes.mark and setting_changed(self._recording, self._graph, name):
            return f"its result may depend on '{name}', which has changed"
        return None
