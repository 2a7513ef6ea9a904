from typing_extensions import TypedDict

from headrace.engine.sdk import Config, Json, Result, StepContext, Test, step


class Condition(Config):
    test: Test
    """Must give true or false."""


class Output(TypedDict):
    result: bool


def _route(output: Json) -> Result:
    return Result(output, "then" if output == {"result": True} else "else")


@step(
    group="Logic",
    keywords="if else filter branch",
    icon="git-branch",
    outlets=("then", "else"),
    output=Output,
    example={"test": "{{ $.trigger.amount > 100 }}"},
    pinned=lambda raw, output: _route(output),
)
def condition(config: Condition, run: StepContext) -> Result:
    """Go one of two ways."""
    return _route({"result": config.test})
