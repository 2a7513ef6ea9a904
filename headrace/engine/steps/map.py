from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Hint
from headrace.engine.declarations.registry import Raw, step
from headrace.engine.expressions.operators import truth
from headrace.engine.runs.context import StepContext


class Map(Config):
    value: Annotated[Json, Hint(deferred=True)]
    """Any structure, with expressions in it."""
    over: list[Json] = Field([])
    """A list: the value is made once for each `$.<id>.item`."""
    where: Annotated[Json, Hint(mode="formula", deferred=True)] = None
    """Keeps only the items for which this is true."""


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    if "where" in raw and "over" not in raw:
        yield "where", "'where' filters a list: give one in 'over'."


@step(
    group="Utilities",
    also="set edit fields transform",
    icon="shuffle",
    example={"value": {"id": "{{ $.trigger.id }}"}},
    check=_check,
)
def map_(config: Map, run: StepContext) -> Json:
    """Reshape data: build one value, or one for each item of a list."""
    if "over" not in config.model_fields_set:
        return run.evaluate(config.value)
    run.setting.env.spend(len(config.over) * 4)
    return [
        run.evaluate(config.value, item=item, index=index)
        for index, item in enumerate(config.over)
        if config.where is None
        or truth(run.evaluate(config.where, item=item, index=index), "'where'")
    ]
