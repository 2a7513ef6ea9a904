"""Compares a replay with its recording, and reports the differences and what cannot be judged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from msgspec import structs

from headrace.base.data import Json
from headrace.engine.declarations.outcomes import Iteration, Key
from headrace.engine.declarations.registry import step_types
from headrace.engine.flows.graph import CLOSER, Graph
from headrace.features.editor.changes import FieldChange, differences
from headrace.features.replay.recorded_results import comparable
from headrace.features.replay.recording import FAILED, UNFINISHED, Call, Recording, Step

Kind: TypeAlias = Literal["path", "sent", "answer", "unknown"]


@dataclass(slots=True)
class Finding:
    kind: Kind
    message: str
    step: str | None = None
    iteration: Iteration = ()
    fields: list[FieldChange] = field(default_factory=list)


def missing_result(key: Key, cause: str) -> Finding:
    name = key[0].removesuffix(CLOSER)
    return Finding("unknown", f"The recording has no answer for '{name}': {cause}.", name, key[1])


def _external_call(step: Step | None) -> Call | None:
    """The step's call to the outside. A Function's does not count, as only its result matters."""
    call = step.call if step else None
    kind = step_types().get(call.type) if call else None
    return None if kind and kind.sandboxed else call


def _describe_outlet(took: str) -> str:
    return "fail" if took == FAILED else f"take '{took}'"


def _compare_calls(step: Step, old: Call, new: Call) -> Iterator[Finding]:
    hidden = [name for name in new.input | old.input if f"input.{name}" in old.withheld]
    given = {name: value for name, value in new.input.items() if name not in hidden}
    if old.type != new.type:
        message = f"'{step.step}' would be a {new.type} step, not {old.type}."
        yield Finding("sent", message, *step.key)
    elif comparable(old.input) != comparable(given):
        waits = step_types()[new.type].live_now
        message = f"'{step.step}' would {'wait differently' if waits else 'send something else'}."
        yield Finding("sent", message, *step.key, list(differences(old.input, given, ("input",))))
    if old.withheld and old.type == new.type:
        switches = " and ".join(f"log.{name}" for name in step_types()[new.type].detail)
        message = f"What '{step.step}' sent was not kept in full, as the flow had {switches} off."
        if any(name.startswith("input.") for name in old.withheld):
            yield Finding("unknown", message, *step.key)


def compare_steps(
    graph: Graph, recorded: Recording, replayed: Recording, skipped: set[Key] | None
) -> Iterator[Finding]:
    """Compare the steps. Adding or removing a step that only computes is not a difference. If the
    replay stopped early, `skipped` has the only steps that are certain not to run."""
    before = {step.key: step for step in recorded.steps}
    known = {*recorded.not_run, *(step.step for step in recorded.steps)}
    for step in replayed.steps:
        old = before.pop(step.key, None)
        if CLOSER in step.step:
            continue
        old_call, call = _external_call(old), _external_call(step)
        if old_call and call:
            yield from _compare_calls(step, old_call, call)
            for name in old_call.after:
                if name in graph.nodes and name not in graph.nodes[step.step].ancestors:
                    message = f"'{step.step}' would no longer wait for '{name}'."
                    yield Finding("path", message, *step.key)
            if call.overlaps and not old_call.overlaps and any(step.iteration):
                message = f"'{step.step}' would no longer wait for the pass before."
                yield Finding("path", message, *step.key)
        elif call:
            fields = [FieldChange(f"input.{k}", "added", None, v) for k, v in call.input.items()]
            message = f"'{step.step}' would make a call that the run did not."
            yield Finding("sent", message, *step.key, fields)
        elif old_call:
            yield _removed_call(step)
        elif old is None and step.step in known:
            yield Finding("path", f"'{step.step}' would run; it did not.", *step.key)
        if old and old.took != step.took and UNFINISHED not in (old.took, step.took):
            now, then = _describe_outlet(step.took), _describe_outlet(old.took)
            message = f"'{step.step}' would {now}, not {then}."
            yield Finding("path", message.replace("not take ", "not "), *step.key)
    for key, old in before.items():
        if skipped is None or key in skipped or old.step not in graph.nodes:
            if _external_call(old):
                yield _removed_call(old)
            elif old.step in graph.nodes:
                yield Finding("path", f"'{old.step}' would no longer run.", *key)


def _removed_call(step: Step) -> Finding:
    return Finding("sent", f"'{step.step}' would no longer make its call.", *step.key)


def compare_triggers(recorded: Recording, replayed: Recording) -> Iterator[Finding]:
    if fields := list(differences(recorded.trigger, replayed.trigger, ("trigger",))):
        message = "The trigger has changed, so it may not take or treat this payload as it did."
        yield Finding("path", message, "trigger", fields=fields)


def _response_delays(recorded: Recording, replayed: Recording) -> Iterator[Finding]:
    before = {name for step in recorded.steps for name in step.answered_after}
    for step in replayed.steps if recorded.response else ():
        for name in step.answered_after:
            if name not in before:
                yield Finding("answer", f"The response would now wait for '{name}'.", *step.key)


def _ending(graph: Graph, recording: Recording) -> dict[str, Json]:
    """How the run ended. An error's message is compared only if the flow's author wrote it."""
    ending: dict[str, Json] = {"status": recording.status}
    if error := recording.error:
        ending |= {"error.code": error.code, "error.step": error.step}
        node = graph.nodes.get(error.step or "")
        if node and node.action.kind.type in ("fail", "terminate"):
            ending["error.message"] = error.message
    return ending


def compare_outcomes(
    graph: Graph, recorded: Recording, replayed: Recording, ended: bool
) -> Iterator[Finding]:
    if replayed.response or (ended and recorded.response):
        old, new = (structs.asdict(r.response) if r.response else {} for r in (recorded, replayed))
        if comparable(old) != comparable(new):
            what = "answer differently" if old and new else "now answer" if new else "not answer"
            fields = list(differences(old, new, ("response",)))
            yield Finding("answer", f"The run would {what}.", fields=fields)
        else:
            yield from _response_delays(recorded, replayed)
    if not ended or (old := _ending(graph, recorded)) == (new := _ending(graph, replayed)):
        return
    lost_warning = recorded.status == "warning" and replayed.status == "success"
    if lost_warning and any(step.call and step.call.withheld for step in recorded.steps):
        return
    same = recorded.status == replayed.status
    message = "The run would end " + (
        "for another cause." if same else f"as {replayed.status}, not {recorded.status}."
    )
    if replayed.error:
        message += f" {replayed.error.message}"
    step = replayed.error.step if replayed.error else None
    yield Finding("answer", message, step, fields=list(differences(old, new, ())) if same else [])
