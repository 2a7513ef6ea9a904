"""Merging random changes to flows that branch, run side by side and meet again."""

import copy
import random

from headrace.features.editor.merging.connections import as_next, onward, outlets_of
from headrace.features.editor.merging.flows import merge_flows
from headrace.features.editor.merging.step_ids import boxes_of
from headrace.features.editor.renaming import rename_step

STEPS = 6


def new_step(mark):
    """Its `note` tells which step it is under any id."""
    return {"type": "custom", "note": mark, "config": {"a": mark, "b": mark, "c": mark}}


def set_outlets(box, outlets):
    box.pop("next", None)
    if used := {outlet: list(dict.fromkeys(to)) for outlet, to in outlets.items() if to}:
        box["next"] = as_next(used)


def connections_of(document):
    return [
        (name, outlet, target)
        for name, box in boxes_of(document).items()
        for outlet, targets in outlets_of(box).items()
        for target in targets
    ]


def branching_flow(rng):
    document = {"trigger": {"type": "manual", "note": "trigger", "next": "s0"}, "steps": {}}
    for number in range(STEPS):
        step = document["steps"][f"s{number}"] = new_step(f"s{number}")
        later = [f"s{n}" for n in range(number + 1, STEPS)]
        names = rng.choice([["done"], ["done"], ["then", "else"], ["done", "error"]])
        sizes = {name: min(len(later), rng.choice([1, 1, 2])) for name in names}
        set_outlets(step, {name: rng.sample(later, size) for name, size in sizes.items()})
    return document


class Editor:
    def __init__(self, base, rng, name, rewires):
        self.document, self.rng, self.inserted = copy.deepcopy(base), rng, set()
        edits = [self.insert, self.insert, self.remove, self.rename]
        edits += [self.connect, self.disconnect] if rewires else []
        for number in range(rng.randint(1, 4)):
            if connections := connections_of(self.document):
                rng.choice(edits)(*rng.choice(connections), f"{name}_{number}")

    def _lead(self, source, outlet, old, new):
        box = boxes_of(self.document)[source]
        outlets = outlets_of(box)
        targets = [each for to in outlets[outlet] for each in (new if to == old else [to])]
        set_outlets(box, outlets | {outlet: targets})

    def insert(self, source, outlet, target, mark):
        steps = self.document["steps"]
        name = next(f"new_{n}" for n in range(2, 99) if f"new_{n}" not in steps)
        steps[name] = new_step(mark)
        set_outlets(steps[name], {self.rng.choice(["done", "then"]): [target]})
        self._lead(source, outlet, target, [name])
        self.inserted.add(mark)

    def remove(self, source, outlet, target, mark):
        outlets = outlets_of(self.document["steps"][target])
        if len(outlets) == 1 and (bridge := onward(outlets)):
            for each in connections_of(self.document):
                if each[2] == target:
                    self._lead(*each, bridge)
            del self.document["steps"][target]

    def rename(self, source, outlet, target, mark):
        self.document = rename_step(self.document, target, mark)

    def connect(self, source, outlet, target, mark):
        if following := [to for name, _, to in connections_of(self.document) if name == target]:
            self._lead(source, outlet, target, [target, self.rng.choice(following)])

    def disconnect(self, source, outlet, target, mark):
        self._lead(source, outlet, target, [])


def notes_in(document):
    return {box["note"] for box in boxes_of(document).values()}


def paths_between(notes, document):
    """The connections among these steps, also those that pass through other steps."""
    boxes, connections = boxes_of(document), connections_of(document)

    def arrivals(name):
        if boxes[name]["note"] in notes:
            return {boxes[name]["note"]}
        return {note for source, _, to in connections if source == name for note in arrivals(to)}

    return {
        (boxes[source]["note"], outlet, note)
        for source, outlet, target in connections
        if boxes[source]["note"] in notes
        for note in arrivals(target)
    }


def test_a_merge_without_a_clash_keeps_every_path_and_adds_no_way_round_a_step():
    """One side also connects and disconnects. The other only inserts, removes and renames, so the
    merge must lead where the first side's flow does."""
    merged_cleanly = 0
    for seed in range(1000):
        rng = random.Random(seed)
        base, rewires = branching_flow(rng), seed % 2
        first, second = Editor(base, rng, "first", rewires), Editor(base, rng, "second", False)
        merged = merge_flows(base, *rng.sample([first.document, second.document], 2))
        if merged.clashes:
            continue
        merged_cleanly += 1
        for editor in (first, second):
            assert editor.inserted & notes_in(editor.document) <= notes_in(merged.document), seed
        for editor in [first] if rewires else [first, second]:
            shared = notes_in(editor.document) & notes_in(merged.document)
            wanted = paths_between(shared, editor.document)
            assert paths_between(shared, merged.document) == wanted, seed
    assert merged_cleanly > 750
