"""Finds which steps of three documents are the same step, and gives each of them one id."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.registry import Raw
from headrace.engine.flows.document import STEP_ID
from headrace.features.editor.merging.connections import outlets_of
from headrace.features.editor.merging.values import Place, identical
from headrace.features.editor.renaming import with_step_ids

_ROUNDS = 5
"""A renamed step may be recognised only once the renames that its config reads are."""


def boxes_of(document: Raw) -> dict[str, Raw]:
    return {"trigger": document["trigger"]} | dict(document.get("steps", {}))


def renamed(document: Raw, names: Mapping[str, str]) -> Raw:
    changed = {old: new for old, new in names.items() if old != new}
    return with_step_ids(document, changed) if changed else document


def _leaves(value: Json, place: Place) -> Iterator[tuple[Place, bytes]]:
    if type(value) is dict:
        for key, item in value.items():
            yield from _leaves(item, (*place, key))
    else:
        yield place, data.encode(value)


def _content(step: Raw) -> set[tuple[Place, bytes]]:
    return set(_leaves({key: step[key] for key in step if key not in ("type", "next")}, ()))


def _incoming(document: Raw) -> dict[str, set[tuple[str, str]]]:
    incoming = defaultdict(set)
    for name, box in boxes_of(document).items():
        for outlet, targets in outlets_of(box).items():
            for target in targets:
                incoming[target].add((name, outlet))
    return incoming


def _likely_renames(base: Raw, side: Raw) -> dict[str, str]:
    """A removed step became a new one of its type if that has most of its content, or half of it
    and its place in the flow. A step with no content has only its place."""
    before, after = boxes_of(base), boxes_of(side)
    added = {n: _content(after[n]) for n in after if n not in before and re.fullmatch(STEP_ID, n)}
    came_from, comes_from = _incoming(base), _incoming(side)
    pairs = []
    for old in (name for name in before if name not in after):
        was = _content(before[old])
        for new, now in added.items():
            share = len(was & now) / len(was) if was else 0.5
            in_place = came_from[old] == comes_from[new]
            alike = share > 0.5 or (share == 0.5 and in_place)
            if alike and before[old].get("type") == after[new].get("type"):
                pairs.append((share, in_place, old, new))
    found: dict[str, str] = {}
    for _, _, old, new in sorted(pairs, reverse=True):
        if old not in found and added.pop(new, None) is not None:
            found[old] = new
    return found


def _ids_in(side: Raw, base: Raw, known: Mapping[str, str]) -> dict[str, str]:
    """The id that each step of the base has, or last had, on one side."""
    ids = {name: known.get(name, name) for name in boxes_of(base)}
    for _ in range(_ROUNDS):
        if not (found := _likely_renames(renamed(base, ids), side)):
            break
        ids = {name: found.get(now, now) for name, now in ids.items()}
    return ids


@dataclass(frozen=True, slots=True)
class Unified:
    """The three documents, in which each step has one id."""

    base: Raw
    mine: Raw
    theirs: Raw
    moves: dict[str, str]
    """From the id that I gave a step to its id here."""
    disputed: dict[str, str]
    """For a step that both renamed, and which has their id here: mine."""


def unify_ids(base: Raw, mine: Raw, theirs: Raw, known: Mapping[str, str]) -> Unified:
    """Make both sides' renames in each document. `known` holds those from the base to theirs that
    need not be guessed. Where both have given one id to different steps, mine gets a number."""
    my_ids, their_ids = _ids_in(mine, base, {}), _ids_in(theirs, base, known)
    taken = {*boxes_of(theirs), *their_ids.values()}
    used = {*taken, *boxes_of(mine), *boxes_of(base)}

    def free(name: str) -> str:
        if name not in taken:
            return name
        stem = re.sub(r"_[0-9]+$", "", name)[:55]
        used.add(made := next(f"{stem}_{n}" for n in count(2) if f"{stem}_{n}" not in used))
        return made

    final, disputed = dict(their_ids), {}
    for name, my in my_ids.items():
        if my in (name, their_ids[name]):
            continue
        if their_ids[name] == name:
            final[name] = free(my)
        else:
            disputed[their_ids[name]] = free(my)
    moves = {my_ids[name]: final[name] for name in final}
    added = [name for name in boxes_of(mine) if name not in moves]
    theirs = renamed(theirs, {their_ids[name]: final[name] for name in final})
    if not _added_alike(mine, theirs, [name for name in added if name in taken], final):
        moves |= {name: free(name) for name in added}
    return Unified(renamed(base, final), renamed(mine, moves), theirs, moves, disputed)


def _added_alike(mine: Raw, theirs: Raw, names: list[str], base_ids: Mapping[str, str]) -> bool:
    """Whether both sides added the very same steps at the same places, as from one version."""
    my, their, my_from, their_from = (
        boxes_of(mine),
        boxes_of(theirs),
        *map(_incoming, (mine, theirs)),
    )
    old = set(base_ids.values())
    return all(
        name not in old
        and identical(my[name], their.get(name))
        and my_from[name] == their_from[name]
        for name in names
    )
