"""Fits copied steps, and the flow variables that they read, into another flow."""

import re
from collections.abc import Iterator
from itertools import count

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.engine.declarations.registry import Raw
from headrace.engine.expressions.templates import Reference
from headrace.engine.flows.catalogue import boxes_in, config_of, object_or_empty
from headrace.engine.flows.check_references import variables_set_by
from headrace.engine.flows.document import RESERVED
from headrace.features.editor import renaming


class Pasted(TypedDict):
    steps: Raw
    variables: Raw
    """To add to the flow's own."""
    notes: list[str]


def _free_name(name: str, used: set[str]) -> str:
    stem = re.sub(r"_[0-9]+$", "", name)[:55]
    used.add(free := next(f"{stem}_{n}" for n in count(2) if f"{stem}_{n}" not in used))
    return free


def _former_ids(document: Raw) -> Iterator[str]:
    return (str(box["former_id"]) for _, _, box in boxes_in(document) if box.get("former_id"))


def paste(copied: Raw, into: Raw, also_taken: list[str]) -> Pasted:
    """The steps come under ids that are free, and connected only to one another."""
    steps = object_or_empty(copied.get("steps", copied))
    if not steps or not all("type" in object_or_empty(step) for step in steps.values()):
        raise Invalid("The clipboard holds no steps. Copy some from a flow first.", "no_steps")
    taken = {*also_taken, *RESERVED, *object_or_empty(into.get("steps")), *_former_ids(into)}
    part = _with_free_ids({"steps": steps}, taken)
    variables = object_or_empty(copied.get("variables")) if "steps" in copied else {}
    return _with_variables(part, variables, into)


def _with_free_ids(part: Raw, taken: set[str]) -> Raw:
    steps, rivals = part["steps"], renaming.rival_setters(part)
    read = (str(found.keys[0]) for found in renaming.references_of(part))
    used = {*taken, *steps, *read, *_former_ids(part)}
    names = {name: _free_name(name, used) if name in taken else name for name in steps}

    def as_new(name: str, step: Raw) -> Raw:
        """A copy shares nothing with its original, such as a Dedupe step's keys."""
        is_copy = name not in rivals and taken & {name, str(step.get("former_id"))}
        return {key: step[key] for key in step if key != "former_id"} if is_copy else step

    part = {"steps": {name: as_new(name, step) for name, step in steps.items()}}
    marked = renaming.with_former_ids(part, names, rivals)
    return renaming.with_step_ids(marked, names, only_these=True)


def _variable_use(document: Raw) -> tuple[set[str], set[str], bool]:
    """The variables that the steps read, those that they set, and whether any reads `$.vars` in a
    way that names none."""
    paths = [each.keys[1:] for each in renaming.references_of(document) if each.keys[0] == "vars"]
    changed = {
        name for _, _, box in boxes_in(document) for name in variables_set_by(config_of(box))
    }
    return {str(path[0]) for path in paths if path}, changed, () in paths


def _with_variables(part: Raw, copied: Raw, into: Raw) -> Pasted:
    """A variable whose name means something else in the flow gets another name, if the steps that
    read it can be rewritten."""
    own = object_or_empty(into.get("variables"))
    (read, changed, reads_any), theirs = _variable_use(part), _variable_use(into)
    in_use = {*own, *theirs[0], *theirs[1]}
    used, names = {*in_use, *copied, *read, *changed}, dict[str, str]()
    variables, notes = {}, []
    for name, value in copied.items():
        if not (reads_any or name in read) or (name in own and data.same(own[name], value)):
            continue
        if name not in in_use:
            variables[name] = value
        elif reads_any or name in changed:
            notes.append(
                f"This flow already uses the variable '{name}', so the copied value was left out. "
                "Check the pasted steps that read it."
            )
        else:
            alike = (n for n in own if re.fullmatch(rf"{re.escape(name)}_[0-9]+", n))
            earlier = (n for n in alike if n not in theirs[1] and data.same(own[n], value))
            names[name] = next(earlier, None) or _free_name(name, used)
            variables[names[name]] = value
            notes.append(f"This flow already uses '{name}'. The pasted steps read '{names[name]}'.")

    def new_keys(found: Reference) -> Iterator[tuple[int, str]]:
        if found.keys[0] == "vars" and found.keys[1:] and found.keys[1] in names:
            yield 1, names[str(found.keys[1])]

    steps = dict(part["steps"])
    for name, kind, box in boxes_in(part):
        if kind and config_of(box):
            steps[name] = box | {"config": renaming.rewritten(kind, config_of(box), new_keys)}
    return Pasted(steps=steps, variables=variables, notes=notes)
