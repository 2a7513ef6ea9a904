"""Why a text cannot be read, with its line and the likely slip."""

import re
from dataclasses import asdict

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.base.problems import error

TOO_DEEP = f"The document is nested deeper than the limit of {data.MAX_DEPTH} levels."
BRACES = 'A value that starts with {{ needs quotes, as in "{{ $.trigger.id }}".'
_SLIPS = {
    r"^\s*```": "Remove the ``` lines around the document.",
    r"^ *\t": "Indent with spaces, not tabs.",
    "[:-]\xa0|^ *\xa0": "The line has a no-break space: type an ordinary one.",
    r"[:-] +\{\{": BRACES,
    r"^\s*(//|/\*)|, *(//|/\*)": "JSON has no comments; in YAML they start with #.",
    r': +"[^"]*\\[^"\\ntu]': "Put text with a backslash in single quotes.",
    r"""^[^:{]*: +([^'"{[\s].*: |[@`%*])""": "Put this value in quotes.",
    r"\S:[,}\]]": "Put a value that ends with a colon in quotes.",
}
"""Common slips, by how the line that a reader stops at looks."""


class Unreadable(Invalid):
    def __init__(self, code: str, cause: str, line: int | None = None, column: int = 0) -> None:
        message = f"Line {line}, column {column}: {cause}" if line else cause
        self.problem, self.line = error(code, None, None, message), line or 1
        super().__init__(message, code, problems=[asdict(self.problem)])


def slip_in(text: str, line: int) -> str:
    """A reader often notices a slip only on the line after it."""
    for written in reversed(text.split("\n")[max(line - 2, 0) : line]):
        for slip, hint in _SLIPS.items():
            if re.search(slip, written[:500]):
                return f" {hint}"
    return ""
