"""Steps that start branches and bring them together again."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from headrace.engine.sdk import FIXED, Config, Json, RawConfig, StepContext, StepError, step


class Parallel(Config):
    pass


@step(group="Logic", icon="git-fork")
def parallel(config: Parallel, run: StepContext) -> dict[str, Json]:
    """Start every step that follows at the same time."""
    return {}


class Join(Config):
    mode: Annotated[Literal["all", "any", "count"], FIXED] = "all"
    """Wait until no branch is pending, for the first, or for a number of them."""
    count: Annotated[int | None, Field(ge=1, strict=True), FIXED] = None
    """How many branches, when the mode is `count`."""
    keys: Annotated[dict[str, str], FIXED] = Field({})
    """For a step that leads here, its key in the output, if that is not to be its id."""


def _needs(raw: RawConfig) -> int:
    if raw.get("mode") == "count" and type(raw.get("count")) is int:
        return int(raw["count"])
    return int(raw.get("mode") == "any")


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    if (raw.get("mode") == "count") != (raw.get("count") is not None):
        yield "count", "'count' goes with the mode 'count': give both or neither."


@step(
    group="Logic",
    keywords="merge",
    icon="merge",
    output=dict[str, Json],
    example={"mode": "all"},
    needs=_needs,
    check=_check,
)
def join(config: Join, run: StepContext) -> dict[str, Json]:
    """Bring branches together. The output holds, by step id, those that arrived."""
    arrived = run.task.arrived()
    if len(arrived) < (config.count or 0):
        message = f"The Join waits for {config.count} branches, and that many can no longer arrive."
        raise StepError("join_unreachable", message)
    if not config.keys:
        return arrived
    keyed = {config.keys.get(name, name): output for name, output in arrived.items()}
    return {key: keyed[key] for key in sorted(keyed)}
