from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Test
from headrace.engine.declarations.outcomes import Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class Condition(Config):
    test: Test
    """Must give true or false."""


class Output(TypedDict):
    result: bool


def _route(output: Json) -> Result:
    return Result(output, "then" if output == {"result": True} else "else")


@step(
    group="Logic",
    also="if else filter branch",
    icon="git-branch",
    outlets=("then", "else"),
    output=Output,
    example={"test": "{{ $.trigger.amount > 100 }}"},
    pinned=lambda raw, output: _route(output),
)
def condition(config: Condition, run: StepContext) -> Result:
    """Go one of two ways."""
    return _route({"result": config.test})
