from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.fields import Config


class Parallel(Config):
    pass


@step(group="Logic", icon="git-fork")
def parallel(config: Parallel, run: StepContext) -> dict[str, Json]:
    """Start every step that follows at the same time."""
    return {}
