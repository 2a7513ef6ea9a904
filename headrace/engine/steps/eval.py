from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.fields import Config, Formula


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
