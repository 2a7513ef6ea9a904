"""Merges two people's changes to a flow by what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.registry import Raw
from headrace.engine.flows.document import MAX_STEPS
from headrace.features.editor.changes import step_titles
from headrace.features.editor.merging import connections, step_ids
from headrace.features.editor.merging.connections import Wiring, as_next, outlets_of
from headrace.features.editor.merging.step_ids import boxes_of
from headrace.features.editor.merging.values import (
    ABSENT,
    Clash,
    Clashes,
    Side,
    identical,
    merge_members,
    merge_values,
)

_MAX_SIZE = 10 * MAX_STEPS
"""Steps and connections together. Merging them takes quadratic time."""


class ClashView(TypedDict):
    """`mine` and `theirs` each hold the value, or nothing if that side removed it."""

    id: str
    label: str
    mine: list[Json]
    theirs: list[Json]


@dataclass(frozen=True, slots=True)
class Merged:
    document: Raw
    clashes: list[ClashView]
    """With those that `choices` settled. For the others, the document has my side."""
    renamed: dict[str, str]
    """My steps that have another id in the document."""


def merge_flows(
    base: Raw,
    mine: Raw,
    theirs: Raw,
    choices: Mapping[str, Side] | None = None,
    renamed: Mapping[str, str] | None = None,
) -> Merged:
    """`renamed` comes from the merge of `base` into their draft, if there was one."""
    clashes, moves, titles = Clashes(choices or {}), {}, {}
    one_change = identical(base, theirs) or identical(mine, theirs)
    if one_change or not all(map(_is_graph, (base, mine, theirs))):
        document = merge_values(base, mine, theirs, (), clashes)
    else:
        unified = step_ids.unify_ids(base, mine, theirs, renamed or {})
        base, mine, theirs = unified.base, unified.mine, unified.theirs
        boxes = _merge_boxes(boxes_of(base), boxes_of(mine), boxes_of(theirs), clashes)
        graph = {"trigger": boxes.pop("trigger"), "steps": boxes}
        document = merge_values(base | graph, mine | graph, theirs | graph, (), clashes)
        # Settled last, so that the ids of other clashes do not depend on these choices.
        chosen = {
            their: clashes.settle(("steps", their, "id"), my, their)
            for their, my in unified.disputed.items()
        }
        document, titles = step_ids.renamed(document, chosen), step_titles(theirs, mine)
        moves = {old: chosen.get(new, new) for old, new in unified.moves.items()}
    views = [_view(clash, titles) for clash in clashes.found]
    return Merged(document, views, {old: new for old, new in moves.items() if old != new})


def _is_graph(document: Raw) -> bool:
    """A draft may have any shape and size. One that is far from a flow is merged as plain JSON."""
    steps = document.get("steps", {})
    if type(steps) is not dict or "trigger" in steps:
        return False
    boxes: list[Json] = [document.get("trigger"), *steps.values()]
    if not all(type(box) is dict for box in boxes):
        return False
    targets = [to for box in boxes for each in outlets_of(box).values() for to in each]
    return all(type(to) is str for to in targets) and len(boxes) + len(targets) <= _MAX_SIZE


def _apart_from(box: Raw, *keys: str) -> Raw:
    return {key: value for key, value in box.items() if key not in keys}


def _wiring(boxes: dict[str, Raw]) -> Wiring:
    return {name: outlets_of(box) for name, box in boxes.items()}


def _is_edited(was: Raw, now: Raw) -> bool:
    """Whether removing the step would lose an edit. One new connection onward outlives it."""
    outlets = outlets_of(now)
    bridged = list(outlets.values()) in ([], [connections.onward(outlets)])
    content = (_apart_from(box, "next", "position") for box in (was, now))
    return not identical(*content) or not (bridged or outlets == outlets_of(was))


def _merge_boxes(
    base: dict[str, Raw], mine: dict[str, Raw], theirs: dict[str, Raw], clashes: Clashes
) -> dict[str, Raw]:
    gone = [name for name in base if name not in mine or name not in theirs]
    removed = []
    for name in gone:
        my, their = mine.get(name, ABSENT), theirs.get(name, ABSENT)
        edited = any(_is_edited(base[name], side[name]) for side in (mine, theirs) if name in side)
        if not edited or clashes.settle(("steps", name), my, their) is ABSENT:
            removed.append(name)
    # A step that is kept though one side removed it counts as the other side's insertion.
    wiring = connections.merge_wiring(
        connections.without(_wiring(base), gone),
        connections.without(_wiring(mine), removed),
        connections.without(_wiring(theirs), removed),
        clashes,
    )

    def merge_box(name: str, was: Json, my: Json, their: Json) -> Json:
        if name in removed:
            return ABSENT
        sides = [box for box in (their, my) if box is not ABSENT]
        box = sides[0] if len(sides) == 1 else _merge_content(name, was, my, their, clashes)
        written = (each for each in sides if outlets_of(each) == wiring[name])
        following = next((each.get("next", ABSENT) for each in written), as_next(wiring[name]))
        return _apart_from(box, "next") if following is ABSENT else box | {"next": following}

    return merge_members(base, mine, theirs, merge_box)


def _merge_content(name: str, was: Json, my: Raw, their: Raw, clashes: Clashes) -> Json:
    place = ("trigger",) if name == "trigger" else ("steps", name)
    was = {} if was is ABSENT else was
    old, *edits = (_apart_from(box, "next", "position") for box in (was, my, their))
    # A config means nothing to a step of another type.
    if my.get("type") != their.get("type") and not any(identical(old, each) for each in edits):
        return clashes.settle(place, my, their)
    wired = {"next": their["next"]} if "next" in their else {}
    sides = [box | wired if wired else _apart_from(box, "next") for box in (was, my, their)]
    return merge_values(sides[0], sides[1], sides[2], place, clashes)


def _view(clash: Clash, titles: dict[str, str]) -> ClashView:
    sides = [clash.mine, clash.theirs]
    match clash.place:
        case ("next", name, outlet) if titles:
            parts = [titles.get(name, name), "Next steps", *([] if outlet == "done" else [outlet])]
            sides = [", ".join(titles.get(to, to) for to in side) or ABSENT for side in sides]
        case ("steps", name, *field) | ("trigger" as name, *field):
            parts = [titles.get(name, name), *_in_words(field[field[:1] == ["config"] :])]
        case field:
            parts = _in_words(list(field))
    mine, theirs = ([] if side is ABSENT else [side] for side in sides)
    return ClashView(id=clash.id, label=" · ".join(parts), mine=mine, theirs=theirs)


def _in_words(field: list[str]) -> list[str]:
    """Only the first part is sure to be a declared field. The rest may be the user's own keys."""
    return [part.replace("_", " ").capitalize() for part in field[:1]] + field[1:]
