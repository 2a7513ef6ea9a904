"""Warns of a valid schedule that will not do what it seems to."""

import re
import time
from collections.abc import Iterator
from itertools import islice, pairwise

from pydantic import ValidationError

from headrace.base.problems import Problem, warning
from headrace.base.times import parse_duration, spoken
from headrace.engine.declarations.registry import Raw
from headrace.engine.expressions.templates import templates_in
from headrace.engine.flows.document import RESERVED, Document
from headrace.engine.triggers.schedule import Schedule
from headrace.features.editor.renaming import references_in
from headrace.features.state.steps.dedupe import DEFAULT_WITHIN

_HOUR = 3600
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


def check_schedule(document: Document) -> Iterator[Problem]:
    if document.trigger.type != "schedule":
        return
    config = {key: value for key, value in document.trigger.config.items() if key != "when"}
    try:
        schedule = Schedule.model_validate(config)
    except ValidationError:
        return
    for message in _uneven_steps(schedule.cron or ""):
        yield warning("uneven_schedule", "trigger", "config.cron", message)
    for name, step in document.steps.items():
        if step.type == "dedupe" and step.active and (cause := _expiry(step.config, schedule)):
            yield warning("keys_expire", name, "config.within", cause)


def _uneven_steps(cron: str) -> Iterator[str]:
    """For each step that runs through a whole field and does not divide it."""
    fields = zip(reversed(cron.split()), reversed(_CRON_FIELDS), strict=False)
    for field, (unit, letter, period, values) in fields:
        for found in filter(None, map(_STEPPED.fullmatch, field.split(","))):
            step = int(found["step"])
            first, last = int(found["first"] or values[0]), int(found["last"] or values[-1])
            covers_field = first - step < values[0] and last >= values[-1]
            divides = step == 1 or (period != "month" and len(values) % step == 0)
            if covers_field and not divides:
                advice = f" For an even interval, use 'every: {step}{letter}'." if letter else ""
                yield (
                    f"'{found[0]}' starts again each {period}, so the runs are not always "
                    f"{step} {unit}s apart.{advice}"
                )


def _expiry(dedupe: Raw, schedule: Schedule) -> str | None:
    """Why a Dedupe step would let an item through again while its source still lists it."""
    texts = templates_in(dedupe.get("key"), "text", ())
    read = {found.keys[0] for _, text in texts for found in references_in(text, "text")}
    if read <= set(RESERVED):  # The key is not something that a step has fetched.
        return None
    try:
        within = parse_duration(dedupe.get("within", DEFAULT_WITHIN))
    except ValueError:
        return None
    if not dedupe.get("renew"):
        return (
            f"A key is forgotten {spoken(within)} after it first came, so an item that the source "
            "still lists then goes through again. Switch on 'renew' to remember a key for as long "
            "as it keeps coming."
        )
    if within <= (gap := _longest_gap(schedule)):
        return (
            f"Runs can be {spoken(gap)} apart, so a key that lasts {spoken(within)} is forgotten "
            "before it comes again. Make 'within' several times as long as that."
        )
    return None


def _longest_gap(schedule: Schedule) -> float:
    """Looks at the next few times, and at every sixth hour of a week for nights and weekends."""
    now = time.time()
    gaps = [later - earlier for earlier, later in pairwise(islice(schedule.times_after(now), 13))]
    for hours in range(0, 7 * 24, 6):
        moment = now + hours * _HOUR
        gaps.append(next(schedule.times_after(moment), moment) - moment)
    return max(gaps)
