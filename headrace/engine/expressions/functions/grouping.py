"""Grouping and joining lists."""

from collections.abc import Hashable

from headrace.base.data import Json, describe
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.functions.lists import identity, objects_in, values_of
from headrace.engine.expressions.library import Each, function


@function("group_by([{t: 'a', n: 1}, {t: 'b', n: 2}, {t: 'a', n: 3}], @.t)")
def group_by(env: Env, items: list[Json], key: Each) -> dict[str, list[Json]]:
    """An object with the list of items for each key. `entries` makes it a list to loop over."""
    env.spend(len(items) * 3)
    groups: dict[str, list[Json]] = {}
    for item in items:
        name = env.text_of(key(item))
        env.spend_on(name)
        groups.setdefault(name, []).append(item)
    return groups


@function("count_by(['a', 'b', 'a'], @)")
def count_by(env: Env, items: list[Json], key: Each) -> dict[str, int]:
    """An object with the number of items for each key."""
    return {name: len(group) for name, group in group_by(env, items, key).items()}


@function("key_by([{id: 7, name: 'Bolt'}], @.id)")
def key_by(env: Env, items: list[Json], key: Each) -> dict[str, Json]:
    """An object with the one item for each key, to look items up in."""
    groups = group_by(env, items, key)
    for name, group in groups.items():
        if len(group) > 1:
            raise ValueError(f"{len(group)} items have the key {name[:40]!r}; see group_by()")
    return {name: group[0] for name, group in groups.items()}


def _joined(
    env: Env, left: list[Json], right: list[Json], key: Each, right_key: Each, keep: bool
) -> list[Json]:
    keys = values_of(env, objects_in(left), key), values_of(env, objects_in(right), right_key)
    kinds = [
        {describe(each) for each in side if type(each) is not bool} - {"null"} for side in keys
    ]
    if all(kinds) and not kinds[0] & kinds[1]:
        raise ValueError(
            f"the key is {min(kinds[0])} on the left and {min(kinds[1])} on the right, so nothing "
            "would match. Convert one with number() or text()"
        )
    index: dict[Hashable, list[Json]] = {}
    for item, value in zip(right, keys[1], strict=True):
        if value is not None:
            index.setdefault(identity(env, value), []).append(item)
    joined = []
    for item, value in zip(left, keys[0], strict=True):
        for other in index.get(identity(env, value)) or [{}] * keep:
            env.spend(4 + (len(item) + len(other) >> 1))
            joined.append(item | other | item)
    return joined


@function("join_by([{sku: 1, n: 5}, {sku: 2, n: 1}], [{id: 1, name: 'Bolt'}], @.sku, @.id)")
def join_by(
    env: Env, left: list[Json], right: list[Json], key: Each, right_key: Each | None = None
) -> list[Json]:
    """One merged object for each pair with equal keys. Where both have a field, the left one's
    value stays. A null key matches nothing."""
    return _joined(env, left, right, key, right_key or key, keep=False)


@function("left_join([{id: 1}, {id: 2}], [{id: 1, name: 'Bolt'}], 'id')")
def left_join(
    env: Env, left: list[Json], right: list[Json], key: Each, right_key: Each | None = None
) -> list[Json]:
    """As `join_by`, but a left item with no match is kept as it is."""
    return _joined(env, left, right, key, right_key or key, keep=True)
