from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Identifier
from headrace.engine.declarations.outcomes import Changes, Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class SetVariable(Config):
    values: dict[Identifier, Json]
    """Each becomes `$.vars.<name>` for the steps that follow."""


def _set(values: Json) -> Result:
    return Result(values, changes=Changes(vars=values if type(values) is dict else None))


@step(
    group="Utilities",
    icon="variable",
    output=dict[str, Json],
    example={"values": {"total": "{{ $.trigger.amount }}"}},
    pinned=lambda raw, output: _set(output),
)
def set_variable(config: SetVariable, run: StepContext) -> Result:
    """Set variables for the rest of this run."""
    return _set(config.values)
