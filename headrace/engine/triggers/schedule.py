import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, StringConstraints
from typing_extensions import TypedDict

from headrace.engine.declare import trigger
from headrace.engine.expressions.moments import zone_named
from headrace.engine.fields import Config

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _cron(text: str) -> str:
    cron = _NICKNAMES.get(text.strip().lower(), text)
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except CronSimError as fault:
        fields = "minute, hour, day of the month, month and day of the week"
        raise ValueError(f"{fault}. Write {fields}, such as 0 9 * * MON-FRI") from None
    except StopIteration:
        raise ValueError("This time never comes") from None
    return cron


def _zone(name: str) -> str:
    return str(zone_named(name))


class Planned(TypedDict):
    planned_at: str
    timezone: str
    late: bool


def _preview(schedule: "Schedule") -> Iterator[str]:
    words = CronSim(schedule.cron, datetime.now(UTC)).explain()
    yield f"{words}, {schedule.timezone.replace('_', ' ')} time. The next five:"
    clock = "%H:%M:%S" if len(schedule.cron.split()) == 6 else "%H:%M"
    for planned in islice(schedule.times_after(time.time()), 5):
        local = datetime.fromtimestamp(planned, zone_named(schedule.timezone))
        yield f"{local:%A} {local.day} {local:%B %Y} at {local:{clock} %Z}"


@trigger(
    "schedule",
    icon="calendar-clock",
    example={"cron": "0 9 * * MON-FRI", "timezone": "UTC"},
    output=Planned,
    preview=_preview,
)
class Schedule(Config):
    """Starts at planned times."""

    cron: Annotated[str, StringConstraints(max_length=500), AfterValidator(_cron)]
    """Minute, hour, day of the month, month and day of the week. A sixth field in front is the
    second."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone that the times are in, such as Europe/London."""
    missed: Literal["once", "skip"] = "once"
    """After downtime: one run for all the times that were missed, or none."""

    def times_after(self, moment: float) -> Iterator[float]:
        """cronsim gives a fixed time once across daylight saving only for five fields, so the
        seconds are added here. In a repeated hour it can give a time that has passed."""
        start = datetime.fromtimestamp(moment - 60, zone_named(self.timezone))
        seconds = sorted(CronSim(self.cron, start).seconds)
        for minute in CronSim(" ".join(self.cron.split()[-5:]), start):
            for second in seconds:
                if (planned := minute.timestamp() + second) > moment:
                    yield planned
