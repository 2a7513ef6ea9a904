"""Steps that give a run its result: an answer, a status or a failure."""

from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.base.data import Json
from headrace.engine.sdk import (
    WHOLE,
    Changes,
    Config,
    Ended,
    Headers,
    Response,
    Result,
    StepContext,
    StepError,
    Text,
    step,
)


class Respond(Config):
    body: Json = None
    """The run's output."""
    status: Annotated[int, Field(ge=200, le=599), WHOLE] = 200
    """The HTTP status that a waiting caller gets."""
    headers: Headers = Field(default_factory=dict)
    """Headers for a waiting caller."""


def _response(body: Json, status: int, headers: dict[str, str]) -> Result:
    return Result(body, changes=Changes(response=Response(status, headers, body)))


@step(
    group="Utilities",
    keywords="reply response return webhook",
    icon="reply",
    example={"body": {"ok": True}},
    pinned=lambda raw, output: _response(output, 200, {}),
)
def respond(config: Respond, run: StepContext) -> Result:
    """Give the run its output and answer a waiting caller, such as a webhook's with `?wait=30`.
    The run goes on; only its first answer counts."""
    return _response(config.body, config.status, config.headers)


class Terminate(Config):
    status: Ended = "success"
    """The run's status, unless it has already reached a more severe one."""
    message: Text = ""
    """Why the run ended."""


@step(
    group="Logic",
    keywords="stop end",
    icon="octagon-x",
    outlets=(),
    example={"status": "business_issue", "message": "Nobody answered"},
)
def terminate(config: Terminate, run: StepContext) -> Result:
    """End the run at once."""
    output = {"status": config.status, "message": config.message}
    return Result(output, changes=Changes(mark=config.status, end=config.message))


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
