from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Formula
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class Eval(Config):
    expression: Formula
    """Its value is the step's output."""


@step(
    group="Utilities",
    also="calculate formula",
    icon="calculator",
    example={"expression": "{{ $.trigger.amount * 1.2 }}"},
)
def eval_(config: Eval, run: StepContext) -> Json:
    """Compute a value."""
    return config.expression
