"""Lists."""

from headrace.base.data import Json
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.library import Each, function
from headrace.engine.expressions.operators import truth


@function("length([4, 5, 6])")
def length(env: Env, value: list[Json] | dict[str, Json] | str) -> int:
    """How many items a list has, keys an object, or characters a text."""
    return len(value)


@function("range(1, 4)")
def range_(env: Env, start: int, stop: int | None = None, step: int = 1) -> list[int]:
    """Whole numbers from `start` up to, but without, `stop`. `range(n)` starts at 0."""
    numbers = range(start) if stop is None else range(start, stop, step)
    env.spend(len(numbers))
    return list(numbers)


@function("map([1, 2], @ * 10)")
def map_(env: Env, items: list[Json], value: Each) -> list[Json]:
    """The value for each item."""
    return [value(item) for item in items]


@function("filter([1, 2, 3], n => n > 1)")
def filter_(env: Env, items: list[Json], test: Each) -> list[Json]:
    """The items that pass the test."""
    return [item for item in items if truth(test(item), "filter()")]
