from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator
from typing_extensions import TypedDict

from headrace.engine.sdk import Config, Json, RawConfig, Seconds, StepContext, Wait, iso, step


def _parse_time(value: Json) -> datetime:
    try:
        parsed = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        parsed = None
    if parsed is None or parsed.tzinfo is None:
        raise ValueError("Write a time with its zone, such as 2027-01-05T09:00:00Z")
    return parsed


class Delay(Config):
    duration: Seconds = 0
    """How long to wait: 30s, 5m, 2h, 7d."""
    until: Annotated[datetime | None, BeforeValidator(_parse_time)] = None
    """Or the time to wait for, with its zone."""


class Output(TypedDict):
    resumed_at: str


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    if ("duration" in raw) == ("until" in raw):
        yield "duration", "Give either 'duration' or 'until'."


@step(
    group="Logic",
    keywords="sleep pause",
    icon="clock",
    output=Output,
    example={"duration": "5m"},
    check=_check,
    live_now=True,
)
def delay(config: Delay, run: StepContext) -> Output | Wait:
    """Wait. The run is parked meanwhile: it uses no worker and outlasts a restart."""
    now = run.now()
    due = config.until.timestamp() if config.until else now + config.duration
    return Output(resumed_at=iso(now)) if run.woken or due <= now else Wait(due)
