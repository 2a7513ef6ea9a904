from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.engine.declarations.fields import Config, Text
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


def _own_code(code: str) -> str:
    if code == "outcome_unknown":
        raise ValueError("This code is kept for writes that got no answer. Choose another")
    return code


class Fail(Config):
    code: Annotated[Text, Field(min_length=1, max_length=100), AfterValidator(_own_code)] = "failed"
    """A short name for programs, such as out_of_stock."""
    message: Annotated[Text, Field(min_length=1)] = "The flow failed on purpose."
    """What went wrong, for people."""


@step(
    group="Logic",
    icon="circle-x",
    outlets=(),
    example={"code": "out_of_stock", "message": "The item is out of stock"},
)
def fail(config: Fail, run: StepContext) -> None:
    """Fail as any step can: the run, or in a Loop that item."""
    raise StepError(config.code, config.message)
