"""Merges JSON values: objects by key, and lists by item."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from headrace.base import data
from headrace.base.data import Json

Side: TypeAlias = Literal["mine", "theirs"]
Place: TypeAlias = tuple[str, ...]

ABSENT: Json = object()
"""Stands for a key or an item that one of the documents lacks."""


@dataclass(frozen=True, slots=True)
class Clash:
    id: str
    """The same for as long as the place and their value are, so a choice outlasts my edits."""
    place: Place
    mine: Json
    theirs: Json


@dataclass(slots=True)
class Clashes:
    """Settles each clash as was chosen, or else for `mine`, and lists those that it meets."""

    choices: Mapping[str, Side]
    found: list[Clash] = field(default_factory=list)

    def choose(self, place: Place, mine: Json, theirs: Json) -> Side:
        key = data.encode([list(place), [] if theirs is ABSENT else [theirs]])
        clash = Clash(hashlib.sha256(key).hexdigest()[:16], place, mine, theirs)
        self.found.append(clash)
        return self.choices.get(clash.id, "mine")

    def settle(self, place: Place, mine: Json, theirs: Json) -> Json:
        return mine if self.choose(place, mine, theirs) == "mine" else theirs


def identical(a: Json, b: Json) -> bool:
    """Digit for digit, and with keys in the same order."""
    return a is b or (a is not ABSENT and b is not ABSENT and data.encode(a) == data.encode(b))


def merge_values(base: Json, mine: Json, theirs: Json, place: Place, clashes: Clashes) -> Json:
    if identical(base, mine) or identical(mine, theirs):
        return theirs
    if identical(base, theirs):
        return mine
    if _is_layout(place):
        return mine

    def member(key: str, was: Json, my: Json, their: Json) -> Json:
        return merge_values(was, my, their, (*place, key), clashes)

    if type(mine) is type(theirs) is dict:
        return merge_members(base if type(base) is dict else {}, mine, theirs, member)
    if type(mine) is type(theirs) is list:
        was = _keyed(base if type(base) is list else [])
        return list(merge_members(was, _aligned(was, mine), _aligned(was, theirs), member).values())
    return clashes.settle(place, mine, theirs)


def _is_layout(place: Place) -> bool:
    """Where a step or note stands on the canvas is not worth a question."""
    match place:
        case ("trigger", "position") | ("steps" | "notes", _, "position" | "size"):
            return True
    return False


def merge_members(
    base: dict[str, Json],
    mine: dict[str, Json],
    theirs: dict[str, Json],
    merge: Callable[[str, Json, Json, Json], Json],
) -> dict[str, Json]:
    merged = {
        key: merge(key, base.get(key, ABSENT), mine.get(key, ABSENT), theirs.get(key, ABSENT))
        for key in _merged_order(base, mine, theirs)
    }
    return {key: value for key, value in merged.items() if value is not ABSENT}


def _merged_order(
    base: dict[str, Json], mine: dict[str, Json], theirs: dict[str, Json]
) -> list[str]:
    """The order of the side that reordered. The other's new keys stay before what followed them."""
    reordered = [key for key in mine if key in base] != [key for key in base if key in mine]
    leading, other = (mine, theirs) if reordered else (theirs, mine)
    before: dict[str, list[str]] = {}
    waiting: list[str] = []
    for key in other:
        if key in leading:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [each for key in leading for each in (*before.get(key, ()), key)] + waiting


def _name_of(item: Json) -> str | None:
    name = item.get("name") if type(item) is dict else None
    return name if type(name) is str and name else None


def _keyed(items: list[Json]) -> dict[str, Json]:
    """Key the items by name, such as a trigger's inputs, or else by their number."""
    named = {name: item for item in items if (name := _name_of(item))}
    numbered = {str(number): item for number, item in enumerate(items, 1)}
    return named if len(named) == len(items) else numbered


def _aligned(base: dict[str, Json], items: list[Json]) -> dict[str, Json]:
    """Give each item the key of the base's item that it was, or else a new key."""
    keys: dict[int, str] = {}
    if len(items) == len(base):
        keys = {at: key for at, key in enumerate(base) if identical(base[key], items[at])}
    for identity in (data.encode, _name_of):
        free, used = defaultdict(list), set(keys.values())
        for key in reversed(base):
            if key not in used and (found := identity(base[key])):
                free[found].append(key)
        for at, item in enumerate(items):
            if at not in keys and (candidates := free.get(identity(item) or "")):
                keys[at] = candidates.pop()
    keys |= _edited_in_place(base, items, keys)
    aligned, seen = {}, Counter(list(base))
    for at, item in enumerate(items):
        if at not in keys:
            label = _name_of(item) or data.encode(item).decode()
            seen[label] += 1
            keys[at] = f"{label} (new)" if seen[label] == 1 else f"{label} (new, {seen[label]})"
        aligned[keys[at]] = item
    return aligned


def _edited_in_place(
    base: dict[str, Json], items: list[Json], keys: dict[int, str]
) -> dict[int, str]:
    """Pair the items that are left with those that stood after the same item in the base."""
    gone: dict[str | None, list[str]] = defaultdict(list)
    used, after = set(keys.values()), None
    for key in base:
        if key in used:
            after = key
        else:
            gone[after].append(key)
    paired, after = {}, None
    for at, item in enumerate(items):
        if at in keys:
            after = keys[at]
        elif gone[after] and _resembles(base[gone[after][0]], item):
            paired[at] = gone[after].pop(0)
    return paired


def _resembles(old: Json, new: Json) -> bool:
    if type(old) is type(new) is dict and len(old) > 1:
        return any(identical(value, new.get(key, ABSENT)) for key, value in old.items())
    return type(old) is type(new)
