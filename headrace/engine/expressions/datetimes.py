"""Reading and writing dates for the date functions. Ambiguous input is refused."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from headrace.base.names import suggest
from headrace.engine.expressions.library import show

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TOKENS = {
    "YYYY": "%Y", "yyyy": "%Y", "YY": "%y", "yy": "%y",
    "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m",
    "DD": "%d", "dd": "%d", "D": "%-d", "d": "%-d",
    "dddd": "%A", "EEEE": "%A", "ddd": "%a", "EEE": "%a",
    "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "A": "%p", "a": "%p",
    "mm": "%M", "ss": "%S", "SSS": "%L", "Z": "%:z", "ZZ": "%z", "z": "%Z", "T": "T",
}  # fmt: skip
_TOKEN = re.compile(r"\[([^]]*)\]|'([^']*)'|([A-Za-z])\3*")
_DIRECTIVE = re.compile(r"%[-:]?.?", re.DOTALL)
_NOT_IN_STRFTIME = re.compile("%%|%L|%:z")
_DIRECTIVES = {*_TOKENS.values(), "%%", "%f", "%j", "%G", "%V", "%u"}


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


@cache
def _zone(name: str) -> tzinfo:
    return ZoneInfo(name)


def zone_named(name: str | None) -> tzinfo:
    if name is None:
        return UTC
    known = _zone_names().get(name[:100].lower())
    if known is None:
        hint = suggest(name, _zone_names().values()).rstrip("?").replace("Did you mean", "Try")
        raise ValueError(f"{show(name)} is not a time zone.{hint or ' Write one as Europe/Paris'}")
    return _zone(known)


def is_day(text: str) -> bool:
    return _DAY.fullmatch(text) is not None


def read(text: str, zone: str | None) -> datetime:
    """An ISO date or time, in the zone or else with its own offset. A day is its midnight."""
    try:
        moment = datetime.fromisoformat(text[:100])
    except ValueError:
        raise ValueError(
            f"{show(text)} is not a date such as 2027-01-05 or 2027-01-05T09:00:00Z. "
            "Read it with parse_date() and its format"
        ) from None
    if is_day(text):
        return moment.replace(tzinfo=zone_named(zone))
    if moment.tzinfo is None:
        raise ValueError(f"{show(text)} has no offset. Read it with parse_date() and its zone")
    return moment.astimezone(zone_named(zone)) if zone else moment


def localize(local: datetime, zone: str | None, text: str) -> datetime:
    """Attach a zone to a wall-clock time, unless a clock change makes it ambiguous."""
    if zone is None:
        raise ValueError(
            f"{show(text)} has no offset, so name its zone, as in parse_date(text, null, 'UTC')"
        )
    moment = local.replace(tzinfo=zone_named(zone))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"{show(text)} is skipped or comes twice in {zone}, as the clocks change")
    return moment


def to_iso(moment: datetime) -> str:
    """One form for every time, so that times compare and sort as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@lru_cache(maxsize=256)
def directives(format_: str) -> str:
    """A format in strftime's notation, from that or from letters such as DD/MM/YYYY."""
    if len(format_) > 200:
        raise ValueError("the format is longer than the limit of 200 characters")
    if "%" not in format_:
        return _TOKEN.sub(_directive, format_)
    for found in _DIRECTIVE.findall(format_):
        if found not in _DIRECTIVES:
            raise ValueError(f"{found!r} means nothing in a format")
    return format_


def _directive(token: re.Match[str]) -> str:
    if not token[3]:
        return token[1] or token[2] or ""
    if token[0] not in _TOKENS:
        raise ValueError(
            f"{token[0]!r} means nothing in a format. Write one as YYYY-MM-DD HH:mm:ss, "
            "and put other words in [brackets]"
        )
    return _TOKENS[token[0]]


def strftime(moment: datetime, format_: str) -> str:
    def own(directive: re.Match[str]) -> str:
        if directive[0] == "%L":
            return f"{moment.microsecond // 1000:03}"
        return f"{moment:%z}"[:3] + ":" + f"{moment:%z}"[3:5] if directive[0] == "%:z" else "%%"

    return moment.strftime(_NOT_IN_STRFTIME.sub(own, directives(format_)))


@lru_cache(maxsize=256)
def _for_reading(format_: str) -> tuple[str, bool]:
    plain = _DIRECTIVE.sub(lambda f: "%f" if f[0] == "%L" else "%" + f[0][-1], directives(format_))
    used = {found[1] for found in _DIRECTIVE.findall(plain)}
    if not used & set("YyG") or not used & set("mbBjV"):
        raise ValueError("the format needs a year and a month (MM; mm is the minutes)")
    if "I" in used and "p" not in used:
        raise ValueError("the format has a 12-hour clock without AM or PM (A). For 24 hours use HH")
    return plain, bool(used & set("HIz"))


def strptime(text: str, format_: str) -> tuple[datetime, bool]:
    """Return the datetime, and whether the format has a time of day."""
    plain, timed = _for_reading(format_)
    try:
        return datetime.strptime(text, plain), timed  # noqa: DTZ007
    except (ValueError, re.error):
        raise ValueError(f"{show(text)} is not a date in the format {format_!r}") from None
