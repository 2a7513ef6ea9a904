from typing import Annotated

from pydantic import Field

from headrace.base.data import Json
from headrace.engine.declarations.fields import WHOLE, Config, Headers
from headrace.engine.declarations.outcomes import Changes, Response, Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class Respond(Config):
    body: Json = None
    """The run's output."""
    status: Annotated[int, Field(ge=200, le=599), WHOLE] = 200
    """The HTTP status that a waiting caller gets."""
    headers: Headers = Field(default_factory=dict)
    """Headers for a waiting caller."""


def _answer(body: Json, status: int, headers: dict[str, str]) -> Result:
    return Result(body, changes=Changes(response=Response(status, headers, body)))


@step(
    group="Utilities",
    also="reply response return webhook",
    icon="reply",
    example={"body": {"ok": True}},
    pinned=lambda raw, output: _answer(output, 200, {}),
)
def respond(config: Respond, run: StepContext) -> Result:
    """Give the run its output and answer a waiting caller, such as a webhook's with `?wait=30`.
    The run goes on; only its first answer counts."""
    return _answer(config.body, config.status, config.headers)
