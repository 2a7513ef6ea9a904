"""Timestamps and durations: parsing and formatting."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import TypeAlias, overload

from headrace.base.data import Json

Timestamp: TypeAlias = float
"""A point in time as Unix seconds. Rows, journals and the engine hold every time in this form."""

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*"
_LONGEST = 3650 * 86400


def parse_duration(value: Json) -> float:
    """Seconds, from `500ms`, `30s`, `5m`, `2h`, `7d`, `1h30m` or a number of seconds."""
    seconds = math.nan
    if type(value) in (int, float, Decimal):
        seconds = float(min(value, _LONGEST + 1)) if value >= 0 else math.nan
    elif isinstance(value, str) and len(value) < 60:
        text = value.strip().lower()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            seconds = float(text)
        elif re.fullmatch(f"({_PART})+", text):
            seconds = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, text))
    if math.isnan(seconds):
        raise ValueError("Write a duration as 500ms, 30s, 5m, 2h, 7d or a number of seconds")
    if seconds > _LONGEST:
        raise ValueError("A duration is at most 3650d")
    return seconds


@overload
def to_datetime(seconds: Timestamp) -> datetime: ...
@overload
def to_datetime(seconds: None) -> None: ...
def to_datetime(seconds: Timestamp | None) -> datetime | None:
    """The time in UTC. The JSON encoder writes a datetime with its microseconds."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def iso(seconds: Timestamp) -> str:
    """A Unix time as ISO 8601 text in UTC, to the millisecond."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def format_duration(seconds: float) -> str:
    """A length of time, short enough for a table's cell."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.95:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours // 24, "d"), (hours % 24, "h"), (minutes, "min"), (rest, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)
