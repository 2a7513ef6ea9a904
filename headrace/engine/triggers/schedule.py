import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, islice
from typing import Annotated, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, StringConstraints, model_validator
from typing_extensions import TypedDict

from headrace.base.times import format_duration, iso
from headrace.engine.expressions.datetimes import zone_named
from headrace.engine.sdk import RawConfig, Seconds, TriggerConfig, trigger

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_CRON_FIELDS = (
    # The unit, its letter in a duration, the period in which it starts again, and its values.
    ("second", "s", "minute", range(60)),
    ("minute", "m", "hour", range(60)),
    ("hour", "h", "day", range(24)),
    ("day", "d", "month", range(1, 32)),
    ("month", "", "year", range(1, 13)),
    ("day", "d", "week", range(7)),
)
_STEPPED = re.compile(r"(?:\*|(?P<first>\d+)(?:-(?P<last>\d+))?)/(?P<step>\d+)")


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


def _whole_seconds(seconds: float) -> float:
    if seconds % 1:
        raise ValueError("The interval must be a whole number of seconds")
    return seconds


class Planned(TypedDict):
    planned_at: str
    timezone: str
    late: bool


def _preview(schedule: "Schedule") -> Iterator[str]:
    """The schedule in words, then its next five times."""
    if schedule.every:
        yield f"Every {format_duration(schedule.every)}."
    else:
        words = CronSim(schedule.cron or "", datetime.now(UTC)).explain()
        yield f"{words}, {schedule.timezone.replace('_', ' ')} time."
    times = list(islice(schedule.times_after(time.time()), 5))
    clock = "%H:%M:%S" if any(planned % 60 for planned in times) else "%H:%M"
    for planned in times:
        local = datetime.fromtimestamp(planned, zone_named(schedule.timezone))
        yield f"{local:%A} {local.day} {local:%B %Y} at {local:{clock} %Z}"


def _warn_of_uneven_steps(raw: RawConfig, _: TriggerConfig) -> Iterator[tuple[str, str, str]]:
    """Finds each cron step, such as `*/7`, that spans a whole field and does not divide it."""
    cron = raw.get("cron") or ""
    fields = zip(reversed(cron.split()), reversed(_CRON_FIELDS), strict=False)
    for field, (unit, letter, period, values) in fields:
        for found in filter(None, map(_STEPPED.fullmatch, field.split(","))):
            step = int(found["step"])
            first, last = int(found["first"] or values[0]), int(found["last"] or values[-1])
            covers_field = first - step < values[0] and last >= values[-1]
            divides = step == 1 or (period != "month" and len(values) % step == 0)
            if covers_field and not divides:
                advice = f" For an even interval, use 'every: {step}{letter}'." if letter else ""
                message = (
                    f"'{found[0]}' starts again each {period}, so the runs are not always "
                    f"{step} {unit}s apart.{advice}"
                )
                yield "uneven_schedule", "cron", message


@trigger(
    "schedule",
    order=20,
    icon="calendar-clock",
    example={"cron": "0 9 * * MON-FRI", "timezone": "UTC"},
    output=Planned,
    preview=_preview,
    warn=_warn_of_uneven_steps,
)
class Schedule(TriggerConfig):
    """Starts at planned times."""

    default_limit = 1

    cron: Annotated[str, StringConstraints(max_length=500), AfterValidator(_cron)] | None = None
    """Minute, hour, day of the month, month and day of the week. A sixth field in front is the
    second."""
    every: Annotated[Seconds, Field(ge=1), AfterValidator(_whole_seconds)] | None = None
    """An even interval, such as 50m, in place of `cron`."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone that the times are in, such as Europe/London."""
    missed: Literal["once", "skip"] = "once"
    """After downtime: one run for all the times that were missed, or none."""

    @model_validator(mode="after")
    def _cron_or_every(self) -> Self:
        if (self.cron is None) == (self.every is None):
            raise ValueError("Give either 'cron' or 'every'")
        return self

    def times_after(self, moment: float) -> Iterator[float]:
        """An interval counts from the Unix epoch, so no publish or restart moves its times."""
        if every := self.every:
            return (number * every for number in count(int(moment // every) + 1))
        return self._cron_times_after(self.cron or "", moment)

    def payload_at(self, planned: float, late: bool) -> Planned | None:
        if late and self.missed == "skip":
            return None
        return Planned(planned_at=iso(planned), timezone=self.timezone, late=late)

    def _cron_times_after(self, cron: str, moment: float) -> Iterator[float]:
        """cronsim gives a fixed time once across daylight saving only for five fields, so the
        seconds are added here. In a repeated hour it can give a time that has passed."""
        start = datetime.fromtimestamp(moment - 60, zone_named(self.timezone))
        seconds = sorted(CronSim(cron, start).seconds)
        for minute in CronSim(" ".join(cron.split()[-5:]), start):
            for second in seconds:
                if (planned := minute.timestamp() + second) > moment:
                    yield planned
