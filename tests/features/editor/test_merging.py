"""Merging two people's changes to a draft."""

import copy
import random

import pytest
import yaml

from headrace.features.editor.merging.connections import as_next, outlets_of
from headrace.features.editor.merging.flows import merge_flows
from headrace.features.editor.merging.step_ids import boxes_of
from headrace.features.editor.renaming import rename_step
from tests.support.replaying import edited

BASE = yaml.safe_load("""
name: Orders
labels: [shop, paid]
trigger:
  type: manual
  config: {inputs: [{name: count, type: number}, {name: note, type: text}]}
  next: price
steps:
  price: {type: eval, title: Price it, config: {expression: $.trigger.count * 5}, next: order}
  order: {type: map, config: {value: {total: "{{ $.price }}", tags: [a, b]}}, next: answer}
  answer: {type: respond, config: {body: "{{ $.order }}"}}
""")
GUARD = {"type": "condition", "config": {"test": "$.price > 9"}, "next": {"then": "order"}}
INPUTS = "trigger.config.inputs"
COUNT, NOTE = BASE["trigger"]["config"]["inputs"]


def step(expression, following):
    return {"type": "eval", "config": {"expression": expression}, "next": following}


def merge(mine, theirs, side=None):
    """Each is a document, or edits to the base. `side` is chosen in each clash."""
    mine, theirs = (each if "name" in each else edited(BASE, each) for each in (mine, theirs))
    merged = merge_flows(BASE, mine, theirs)
    assert bool(merged.clashes) == bool(side), merged.clashes
    return merge_flows(BASE, mine, theirs, {clash["id"]: side for clash in merged.clashes})


def path(document):
    """The steps from the trigger on, which must form one line."""
    boxes, line = boxes_of(document), ["trigger"]
    while outlets := outlets_of(boxes[line[-1]]):
        ((following,),) = outlets.values()
        line.append(following)
    assert set(line) == set(boxes)
    return line[1:]


def test_two_insertions_on_one_connection_stay_in_line_so_a_condition_still_guards():
    guard = {"steps.price.next": "guard", "steps.guard": GUARD}
    log = {"steps.price.next": "log", "steps.log": step("1", "order")}
    assert path(merge(guard, log).document) == ["price", "log", "guard", "order", "answer"]
    assert path(merge(log, guard).document) == ["price", "guard", "log", "order", "answer"]


def test_two_new_steps_with_one_id_are_both_kept_and_later_edits_follow_mine():
    mine, theirs = (
        edited(BASE, {"steps.price.next": "eval", "steps.eval": step(text, "order")})
        for text in ("'mine'", "'theirs'")
    )
    first = merge(edited(mine, {"steps.answer.config.body": "{{ $.eval }}"}), theirs)
    assert path(first.document) == ["price", "eval", "eval_2", "order", "answer"]
    assert first.document["steps"]["answer"]["config"]["body"] == "{{ $.eval_2 }}"
    later = edited(mine, {"steps.eval.title": "Mine"})
    steps = merge_flows(mine, later, first.document, {}, first.renamed).document["steps"]
    assert ("title" in steps["eval"], steps["eval_2"]["title"]) == (False, "Mine")


def test_lists_are_merged_by_item():
    mine = {INPUTS: [COUNT | {"required": True}, NOTE, {"name": "city"}], "labels": ["paid", "eu"]}
    theirs = {
        INPUTS: [NOTE, COUNT | {"default": 1}, {"name": "zip"}],
        "labels": ["shop", "paid", "x"],
    }
    merged = merge(mine, theirs).document
    count = COUNT | {"default": 1, "required": True}
    assert merged["trigger"]["config"]["inputs"] == [NOTE, count, {"name": "zip"}, {"name": "city"}]
    assert merged["labels"] == ["paid", "x", "eu"]


def test_an_edit_and_a_new_reference_follow_a_rename():
    renamed = rename_step(BASE, "price", "cost")
    edits = {"steps.price.config.expression": "7", "steps.answer.config.body": "{{ $.price }}"}
    wanted = rename_step(edited(BASE, edits), "price", "cost")
    assert merge(renamed, edits).document == merge(edits, renamed).document == wanted


def test_another_step_in_the_place_of_a_removed_one_is_no_rename():
    replaced = {"steps.price": None, "trigger.next": "other", "steps.other": step("2", "order")}
    (clash,) = merge(replaced, {"steps.price.note": "Net"}, "mine").clashes
    assert (clash["label"], clash["mine"]) == ("Price it", [])


def test_a_step_that_one_removed_and_the_other_edited_is_kept_connected_or_goes():
    removal, edit = {"steps.order": None, "steps.price.next": "answer"}, {"steps.order.note": "Hi"}
    assert merge(removal, edit, "theirs").document == edited(BASE, edit)
    assert merge(removal, edit, "mine").document == edited(BASE, removal)


def test_an_insertion_on_a_connection_that_the_other_cut_is_a_clash():
    guard = {"steps.price.next": "guard", "steps.guard": GUARD}
    merged = merge(guard, {"steps.price.next": None}, "theirs")
    assert "next" not in merged.document["steps"]["price"]
    (clash,) = merged.clashes
    assert (clash["label"], clash["mine"]) == ("Price it · Next steps", ["Condition"])


def test_a_choice_outlasts_my_typing_but_not_a_new_value_of_theirs():
    def clash(mine, theirs):
        sides = ({"steps.price.config.expression": text} for text in (mine, theirs))
        return merge(*sides, "theirs").clashes[0]

    assert clash("1", "2")["label"] == "Price it · Expression"
    assert clash("1", "2")["id"] == clash("11", "2")["id"] != clash("1", "3")["id"]


@pytest.mark.parametrize("broken", [{"steps": 5}, {"trigger": None}, {"steps.order.next": [{}]}])
def test_a_draft_of_any_shape_is_merged(broken):
    assert merge(broken, {"labels": []}).document == edited(BASE, broken | {"labels": []})


class Editor:
    """Makes random edits to a line of steps. Each step's `note` tells which it is under any id."""

    def __init__(self, document, rng, name):
        self.document, self.rng, self.name = copy.deepcopy(document), rng, name
        self.written, self.removed, self.names = {}, set(), {}
        for number in range(rng.randint(1, 5)):
            edit = rng.choice([self.insert, self.remove, self.rename, self.write, self.append])
            if steps := list(self.document["steps"]):
                edit(rng.choice(steps), f"{name}_{number}")

    def _lead(self, old, new):
        for box in boxes_of(self.document).values():
            for outlet, targets in outlets_of(box).items():
                if targets == [old]:
                    box["next"] = as_next({outlet: [new]})

    def insert(self, before, mark):
        steps = self.document["steps"]
        name = next(f"new_{n}" for n in range(2, 99) if f"new_{n}" not in steps)
        self._lead(before, name)
        steps[name] = new_step(mark, before, self.rng)

    def remove(self, name, mark):
        if outlets := outlets_of(box := self.document["steps"][name]):
            self._lead(name, next(iter(outlets.values()))[0])
            self.removed.add(box["note"])
            del self.document["steps"][name]

    def rename(self, name, mark):
        self.document = rename_step(self.document, name, mark)
        self.names[self.document["steps"][mark]["note"]] = mark

    def write(self, name, mark):
        box, key = self.document["steps"][name], self.rng.choice("xy")
        box["config"][key] = self.written[box["note"], key] = mark

    def append(self, name, mark):
        box = self.document["steps"][name]
        box["config"]["items"].insert(self.rng.randint(0, len(box["config"]["items"])), mark)
        self.written[box["note"], mark] = mark


def new_step(mark, following, rng):
    config = {"a": mark, "b": mark, "c": mark, "items": ["first"]}
    onward = {"next": rng.choice([following, {"then": following}])} if following else {}
    return {"type": "custom", "note": mark, "config": config} | onward


def notes_along(document):
    return [document["steps"][name]["note"] for name in path(document)]


def test_no_edit_is_lost_whatever_two_people_do():
    for seed in range(600):
        rng = random.Random(seed)
        steps = {f"s{n}": new_step(f"s{n}", n < 3 and f"s{n + 1}", rng) for n in range(4)}
        base = {"trigger": {"type": "manual", "next": "s0"}, "steps": steps}
        sides = {name: Editor(base, rng, name) for name in ("mine", "theirs")}
        documents = base, sides["mine"].document, sides["theirs"].document
        clashes = merge_flows(*documents).clashes
        for chosen in sides:
            merged = merge_flows(*documents, {clash["id"]: chosen for clash in clashes}).document
            for name, editor in sides.items():
                shown = "" if name == chosen else str(clashes)
                assert_kept(editor, merged, shown, seed)


def assert_kept(editor, merged, shown, seed):
    """Each edit is in the merged flow, or was `shown` in a clash and not chosen."""
    line, own = notes_along(merged), notes_along(editor.document)
    assert len(set(line)) == len(line), seed
    assert [note for note in line if note in own] == [note for note in own if note in line], seed
    by_note = {box["note"]: (name, box["config"]) for name, box in merged["steps"].items()}
    for note in own:
        assert note in line or not note.startswith(editor.name), seed
    for note in editor.removed:
        assert note not in line or f"'note': '{note}'" in shown, seed
    for (note, _), mark in editor.written.items():
        assert note not in own or mark in str(by_note.get(note)) + shown, seed
    for note, name in editor.names.items():
        assert note not in own or note not in line or name in by_note[note][0] + shown, seed
