"""A replay's findings as lines of text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from headrace.base import data

if TYPE_CHECKING:
    from headrace.features.replay.report import Shown


def lines_of(findings: "list[Shown]") -> Iterator[str]:
    """`-` is the recorded value, and `+` the flow's now."""
    for finding in findings:
        place = ".".join(map(str, finding["iteration"]))
        more = f", and {finding['times'] - 1:,} more" if finding["times"] > 1 else ""
        yield _printable(f"  {finding['message']}" + (f" (pass {place}{more})" if place else ""))
        for change in finding["fields"]:
            yield _printable(f"    {change['field']}")
            if change["state"] != "added":
                yield _printable(f"      - {data.encode(change['old']).decode()}")
            if change["state"] != "removed":
                yield _printable(f"      + {data.encode(change['new']).decode()}")


def _printable(text: str) -> str:
    """A run's data must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
