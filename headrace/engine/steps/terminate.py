from headrace.engine.declarations.fields import Config, Text
from headrace.engine.declarations.outcomes import Changes, Ended, Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class Terminate(Config):
    status: Ended = "success"
    """The run's status, unless it has already reached a more severe one."""
    message: Text = ""
    """Why the run ended."""


@step(
    group="Logic",
    also="stop end",
    icon="octagon-x",
    outlets=(),
    example={"status": "business_issue", "message": "Nobody answered"},
)
def terminate(config: Terminate, run: StepContext) -> Result:
    """End the run at once."""
    output = {"status": config.status, "message": config.message}
    return Result(output, changes=Changes(mark=config.status, end=config.message))
