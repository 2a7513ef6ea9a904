from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.decisions import TESTS, Table, problems_in
from headrace.engine.declare import Raw, step
from headrace.engine.fields import FIXED, Config, Hint, Identifier
from headrace.engine.outcomes import StepError

if TYPE_CHECKING:
    from headrace.engine.flows.graph import Action


class Rules(Config):
    inputs: dict[Identifier, Json]
    """The values that the rows test, by name."""
    rows: Annotated[
        Json,
        Hint(later=True, widget="decisions"),
        Field(json_schema_extra={"x-operators": list(TESTS)}),
    ]
    """Each has `when`, its tests by input, and `then`, its outcome. They are tried in order."""
    hit: Annotated[Literal["first", "all"], FIXED] = "first"
    """Give the outcome of the first row that matches, or a list of those of all that do."""
    default: Annotated[Json, Hint(later=True)] = None
    """The output when no row matches. Without it, the step then fails."""


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    inputs = raw.get("inputs")
    if type(inputs) is str:
        yield "inputs", "Name each input. Its value can be an expression."
    elif "rows" in raw:
        yield from problems_in(raw["rows"], inputs if type(inputs) is dict else {})


@lru_cache(maxsize=256)
def _table_of(action: "Action") -> Table:
    return Table(action.raw["rows"])


@step(
    group="Utilities",
    icon="table",
    example={
        "inputs": {"amount": "{{ $.trigger.amount }}"},
        "rows": [{"when": {"amount": {">=": 1000}}, "then": "manager"}],
        "default": "team lead",
    },
    check=_check,
)
def rules(config: Rules, run: StepContext) -> Json:
    """Look an outcome up in a decision table."""
    first = config.hit == "first"
    if outcomes := run.evaluate(_table_of(run.task.node.action).matches(config.inputs, first)):
        return outcomes[0] if first else outcomes
    if "default" not in config.model_fields_set:
        given = data.to_text(config.inputs)[:500]
        raise StepError("no_match", f"No row matches {given}, and there is no default.")
    return run.evaluate(config.default)
