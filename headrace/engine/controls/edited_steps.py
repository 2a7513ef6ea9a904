"""What Retry on another version does with the results of the steps that were edited in it."""

from dataclasses import dataclass, field

from headrace.base import data
from headrace.engine.controls.dependents import Dependents
from headrace.engine.declarations.outcomes import Entry, Key
from headrace.engine.flows.graph import CLOSER, Graph, Node
from headrace.engine.runs.journal.reuse import is_kept, is_unrepeatable


@dataclass(slots=True)
class EditedStep:
    """What Retry on another version does with the results of a step that was edited in it."""

    step: str
    run_again: int = 0
    """How many of its results are recomputed. In a Loop it has one for each pass."""
    kept: int = 0
    used_by: list[str] = field(default_factory=list)
    """The writes that used the kept results. Empty if the step itself wrote or waited."""


def edited_steps(
    old: Graph, new: Graph, last: dict[Key, Entry]
) -> tuple[list[EditedStep], list[Entry]]:
    """Return the edited steps that have results, and all the results to recompute."""
    dependents, report = Dependents(old, last), dict[str, EditedStep]()
    edited = {name for name, node in dependents.nodes.items() if _is_edited(node, new)}
    outdated: dict[Key, Entry] = {}
    for key, entry in last.items():
        if entry.step not in edited or not is_kept(entry, old):
            continue
        name = entry.step.removesuffix(CLOSER)
        step = report.setdefault(name, EditedStep(name))
        if is_unrepeatable(dependents.nodes[entry.step]):
            step.kept += 1
        elif (use := dependents.of(entry)).write:
            step.kept += 1
            step.used_by = sorted({*step.used_by, use.write.step})
        else:
            step.run_again += 1
            outdated |= {key: entry} | {(each.step, each.iteration): each for each in use.results}
    return list(report.values()), list(outdated.values())


def _is_edited(node: Node, new: Graph) -> bool:
    after = new.nodes.get(node.id.removesuffix(CLOSER))
    if after and node.id.endswith(CLOSER):
        after = after.body.closer if after.body else None
    if after is None:
        return False
    return node.active != after.active or not data.same(_own_config(node), _own_config(after))


def _own_config(node: Node) -> data.Json:
    """Return the config without the fields that a Loop leaves to the step that closes each pass."""
    closing = node.body.closer.action.raw if node.body and node.body.closer else {}
    return {key: value for key, value in node.action.raw.items() if key not in closing}
