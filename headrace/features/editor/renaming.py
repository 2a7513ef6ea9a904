"""Renames steps so that the flow does what it did: connections and expressions follow, and what
cannot follow keeps the old id."""

import re
from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError
from typing import TypeAlias

from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.declarations.registry import Declaration, Raw, StepType
from headrace.engine.declarations.secret_markers import replace_at
from headrace.engine.expressions.templates import Reference, references_in
from headrace.engine.flows.catalogue import boxes_in, config_of, object_or_empty
from headrace.engine.flows.check_references import join_keys, variables_set_by
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.document import RESERVED, STEP_ID
from headrace.engine.flows.topology import Topology

NewKeys: TypeAlias = Callable[[Reference], Iterable[tuple[int, str]]]
"""Gives the position and the new name of each key that changes in a reference."""


def rename_step(document: Raw, old: str, new: str) -> Raw:
    steps = object_or_empty(document.get("steps"))
    if old not in steps:
        raise Invalid(f"There is no step {old[:80]!r}.", "unknown_step")
    if new in RESERVED:
        raise Invalid(f"'{new}' is reserved. Choose another id.", "bad_step_id")
    if not re.fullmatch(STEP_ID, new):
        message = "Start with a lower-case letter; go on with up to 62 of them, digits and _."
        raise Invalid(message, "bad_step_id")
    if new != old and new in steps:
        raise Invalid(f"Another step has the id '{new}'.", "bad_step_id")
    with_effects = [name for name, kind, box in boxes_in(document) if _has_effect(kind, box)]
    marked = with_former_ids(document, {old: new}, {*with_effects, *rival_setters(document)})
    return with_step_ids(marked, {old: new})


def _has_effect(kind: Declaration | None, box: Raw) -> bool:
    return isinstance(kind, StepType) and (
        kind.commits or kind.starts_child or kind.writes_with(config_of(box))
    )


def rival_setters(document: Raw) -> set[str]:
    """The steps that may set the same variable as one on another branch. Their ids decide which
    value wins. It counts the steps that nothing leads to yet."""
    flow = parse_leniently(document)[0]
    flow.trigger.next["done"] = [*flow.trigger.next.get("done", ()), *flow.steps]
    try:
        topology = Topology(flow)
    except CycleError:
        return set()
    setters: dict[str, set[str]] = {}
    for name, step in flow.steps.items():
        for variable in variables_set_by(step.config):
            setters.setdefault(variable, set()).update((name, *topology.loops[name]))
    unknown = {name for name, step in flow.steps.items() if type(step.config.get("values")) is str}
    unknown.update(*(topology.loops[name] for name in list(unknown)))
    before = topology.ancestors
    return {
        one
        for group in {frozenset(each | unknown) for each in (*setters.values(), unknown)}
        for one in group
        if any(one not in before[other] for other in group - before[one] - {one})
    }


def with_former_ids(document: Raw, names: dict[str, str], needed: set[str]) -> Raw:
    """Note the present id of each `needed` step that is about to get another."""

    def marked(name: str, step: Json) -> Json:
        if name not in names or type(step) is not dict:
            return step
        former = step.get("former_id") or (name if name in needed else names[name])
        rest = {key: value for key, value in step.items() if key != "former_id"}
        return rest if former == names[name] else step | {"former_id": former}

    return document | {"steps": {n: marked(n, step) for n, step in document["steps"].items()}}


def with_step_ids(document: Raw, names: dict[str, str], only_these: bool = False) -> Raw:
    """Make all the renames in `names` at once."""

    def relinked(to: Json) -> Json:
        if type(to) is dict:
            return {outlet: kept for outlet, each in to.items() if (kept := relinked(each))}
        if type(to) is list:
            return [kept for each in to if (kept := relinked(each))]
        return names.get(to, None if only_these else to) if type(to) is str else to

    joins = _Joins(document, names)
    result: Raw = document | {"steps": {}}
    for name, kind, box in boxes_in(document):
        changed = box | {"next": relinked(box.get("next"))}
        if not changed["next"]:
            del changed["next"]
        if kind and config_of(box):
            changed["config"] = rewritten(kind, config_of(box), joins.new_keys)
        if name in joins.sources:
            changed = joins.with_keys(name, changed)
        if name != "trigger":
            result["steps"][names.get(name, name)] = changed
        elif box:
            result["trigger"] = changed
    return result


def references_of(document: Raw) -> Iterator[Reference]:
    for _, kind, box in boxes_in(document):
        yield from kind.references(config_of(box)) if kind else ()


def _targets(to: Json) -> Iterator[str]:
    if type(to) is str:
        yield to
    elif type(to) in (dict, list):
        for each in to.values() if type(to) is dict else to:
            yield from _targets(each)


class _Joins:
    """A Join's output has a key for each step that leads to it. The key follows a rename, unless
    the output is read whole: then no expression can be rewritten to make up for it."""

    def __init__(self, document: Raw, names: dict[str, str]) -> None:
        self.names, boxes = names, list(boxes_in(document))
        configs = {
            name: config_of(box)
            for name, kind, box in boxes
            if isinstance(kind, StepType) and kind.needs
        }
        leading: dict[str, list[str]] = {name: [] for name in configs}
        for name, _, box in boxes:
            for target in leading.keys() & _targets(box.get("next")):
                leading[target].append(name)
        self.sources = {name: join_keys(configs[name], leading[name]) for name in configs}
        """For each Join, the step behind each key."""
        self.fixed: set[str] = set()
        for reference in references_of(document) if configs else ():
            if len(steps := self._steps_along(reference)) == len(reference.keys):
                self._fix_keys(steps[-1])
        for name, sources in self.sources.items():
            kept = {key for key, step in sources.items() if key != step}
            if kept & {names.get(step) for key, step in sources.items() if key == step}:
                self.fixed.add(name)

    def _fix_keys(self, name: str) -> None:
        left = [name]
        while left:
            if (name := left.pop()) in self.sources and name not in self.fixed:
                self.fixed.add(name)
                left += self.sources[name].values()

    def _steps_along(self, reference: Reference) -> list[str]:
        """The step that each of the first keys stands for, as in `$.join.inner_join.price`."""
        steps = [str(reference.keys[0])]
        for key in reference.keys[1:]:
            if not (step := self.sources.get(steps[-1], {}).get(str(key))):
                break
            steps.append(step)
        return steps

    def _key(self, join: str, key: str) -> str:
        follows = join not in self.fixed and self.sources[join][key] == key
        return self.names.get(key, key) if follows else key

    def new_keys(self, reference: Reference) -> Iterator[tuple[int, str]]:
        steps = self._steps_along(reference)
        yield 0, self.names.get(steps[0], steps[0])
        for index, join in enumerate(steps[:-1], 1):
            yield index, self._key(join, str(reference.keys[index]))

    def with_keys(self, join: str, box: Raw) -> Raw:
        given = object_or_empty(config_of(box).get("keys"))
        keys = given | {step: self._key(join, key) for key, step in self.sources[join].items()}
        renamed = ((self.names.get(step, step), key) for step, key in keys.items())
        if (needed := {step: key for step, key in renamed if step != key}) == given:
            return box
        config = {key: value for key, value in config_of(box).items() if key != "keys"}
        config |= {"keys": needed} if needed else {}
        return box | {"config": config} if config else {k: box[k] for k in box if k != "config"}


def rewritten(kind: Declaration, raw: Raw, new_keys: NewKeys) -> Raw:
    for place, text, mode in kind.templates(raw):
        changes = [
            (found.spans[index], key)
            for found in references_in(text, mode)
            for index, key in new_keys(found)
            if key != str(found.keys[index])
        ]
        for (start, end), key in sorted(changes, reverse=True):
            # After a dot, the `-1` of `$['a']-1` would become part of the key.
            segment = f"['{key}']" if re.match(r"[\w-]", text[end : end + 1]) else f".{key}"
            text = text[:start] + segment + text[end:]
        if changes:
            raw = replace_at(raw, place, lambda _: text)  # noqa: B023 (called at once)
    return raw
