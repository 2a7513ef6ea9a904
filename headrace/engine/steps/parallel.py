from headrace.base.data import Json
from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext


class Parallel(Config):
    pass


@step(group="Logic", icon="git-fork")
def parallel(config: Parallel, run: StepContext) -> dict[str, Json]:
    """Start every step that follows at the same time."""
    return {}
