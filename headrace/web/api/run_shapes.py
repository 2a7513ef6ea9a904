"""What the answers about runs look like, for the OpenAPI document."""

from typing import Literal

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.outcomes import Ended
from headrace.web.responses import Moment


class Failure(TypedDict):
    code: str
    message: str
    step: str | None


class RunSummary(TypedDict):
    """`output` is the Respond step's body. A test of the draft has no `version`."""

    id: str
    solution: str
    flow: str
    version: int | None
    test: bool
    trigger: str
    title: str | None
    parent: str | None
    status: Literal["queued", "running", "waiting", Ended]
    message: str | None
    attempt: int
    unresolved: int
    output: Json
    error: Failure | None
    queued_at: Moment
    started_at: Moment | None
    ended_at: Moment | None


class Decision(TypedDict):
    """What a person said about a write that got no answer."""

    resolution: str | None
    by: str | None
    at: Moment | None


class StepResult(TypedDict):
    """`iteration` holds the index in each enclosing Loop, outermost first."""

    step: str
    iteration: list[int]
    status: str
    outlet: str | None
    attempts: int
    tries: list[Json]
    input: Json
    output: Json
    error: Failure | None
    printed: str | None
    started_at: Moment | None
    duration_ms: float
    working_ms: float
    decision: Decision | None


class StepTry(StepResult):
    """One try at a step, or one decision about its write. `sent` says that it sent a write."""

    sent: bool
    run_attempt: int | None


class TrailItem(StepTry):
    """A step's latest state in one iteration. `sends` counts its writes, with those `earlier`."""

    sends: int
    earlier: list[StepTry]
