"""Durations and moments as users write them."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal

from headrace.base.data import Json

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


def iso(seconds: float) -> str:
    """A Unix time as ISO 8601 text, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def spoken(seconds: float) -> str:
    """A length of time, short enough for a table's cell."""
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.5:
        return f"{seconds:.{1 if seconds < 9.95 else 0}f} s"
    for size, unit, part, part_unit in ((60, "min", 1, "s"), (3600, "h", 60, "min")):
        whole, rest = divmod(round(seconds / part), size // part)
        if whole < (60 if unit == "min" else 24):
            return f"{whole} {unit}" + (f" {rest} {part_unit}" if rest else "")
    days, hours = divmod(round(seconds / 3600), 24)
    return f"{days} d" + (f" {hours} h" if hours else "")
