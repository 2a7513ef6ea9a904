"""The filters of a list of runs, and the values that they give its statements."""

import re
import time
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.base.names import first_id_at, is_id
from headrace.base.times import parse_duration
from headrace.engine.declarations.outcomes import ENDED, OPEN
from headrace.features.monitoring.run_queries import Shape
from headrace.tenants.scope import Scope

STATUSES = ("open", *OPEN, "ended", *ENDED, "needs_attention")
LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"
_MAX_TEXT = 200
_SHORT_ID = re.compile(r"(?:run )?([0-9a-f]{8})")


@dataclass(slots=True)
class RunFilter:
    """All but `flow_id` are as a user writes them; an empty one matches every run."""

    flow_id: str = ""
    status: str = ""
    version: str = ""
    trigger: str = ""
    since: str = ""
    until: str = ""
    q: str = ""
    """Looked for in the title, the error and the payload, ignoring case; or an id or short id."""
    parent: str = ""
    test: str = ""
    """`true` for tests of the draft only, `false` for live runs only."""

    def check(self) -> None:
        if self.status and self.status not in STATUSES:
            raise Invalid(f"A status is one of: {', '.join(STATUSES)}.", "invalid_status")
        if self.version and not re.fullmatch("[0-9]{1,9}", self.version):
            raise Invalid("A version is a whole number.", "invalid_version")
        if not re.fullmatch("[a-z_]{0,63}", self.trigger):
            raise Invalid("A trigger is a type's name, such as webhook.", "invalid_trigger")
        if len(self.q) > _MAX_TEXT:
            message = f"The text to look for is at most {_MAX_TEXT} characters."
            raise Invalid(message, "invalid_text")
        if self.parent and not is_id(self.parent):
            raise Invalid("'parent' is a run's id.", "invalid_parent")
        if self.test not in ("", "true", "false"):
            raise Invalid("'test' is true or false.", "invalid_test")

    def given(self) -> dict[str, str]:
        """Return the filters that are set, for a query string."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value and name != "flow_id"}

    def shape(self) -> Shape:
        given = map(bool, (self.version, self.trigger, self.parent))
        return Shape(bool(self.flow_id), self.status, self.test, "any" if self.q else "", *given)

    def values(self, scope: Scope) -> dict[str, Any]:
        self.check()
        now, short_id = time.time(), _SHORT_ID.fullmatch(self.q.lower())
        return {
            "solution_id": scope.solution.id,
            "flow_id": self.flow_id,
            "version": int(self.version or 0),
            "trigger": self.trigger,
            "floor": first_id_at(_parse_time("since", self.since, now) if self.since else 0),
            "before": first_id_at(_parse_time("until", self.until, now)) if self.until else LAST_ID,
            "in_json": _pattern(data.encode(self.q)[1:-1].decode()),
            "in_title": _pattern(self.q.replace("\0", "\ufffd")),
            "short_id": bytes.fromhex(short_id[1]) if short_id else b"",
            "id": self.q,
            "parent": self.parent,
        }


def _parse_time(name: str, text: str, now: float) -> float:
    """From ISO 8601, in UTC unless it says otherwise, or from a duration back from now."""
    try:
        if not re.match(r"\d{4}-", text):
            return now - parse_duration(text)
        parsed = datetime.fromisoformat(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        message = f"'{name}' is a time such as 2027-01-05T09:00:00Z, or a duration such as 24h."
        raise Invalid(message, "invalid_time") from None


def cases_of(char: str) -> set[str]:
    return {each for each in (char, char.lower(), char.upper()) if len(each) == 1}


def _pattern(text: str) -> str:
    """Ignores case in every script, whatever the database's locale."""
    classes = ("".join(f"\\U{ord(each):08x}" for each in cases_of(char)) for char in text)
    return "".join(f"[{each}]" for each in classes)
