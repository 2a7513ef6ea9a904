"""A mistake in a document, with its place."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    code: str
    step: str | None
    """A step's id, `trigger`, or None for the flow itself."""
    field: str | None
    """Dotted, from the step or else the document: `config.url`, `settings.priority`."""
    message: str


class MissingResource(Problem):
    """A problem that creating a resource would solve. In the API it looks like any other."""

    def __init__(self, problem: Problem, kind: str, name: str, types: tuple[str, ...] = ()) -> None:
        """`name` is empty if the flow names none yet. `types` are those that would fit."""
        super().__init__(*astuple(problem))
        self.kind, self.name, self.types = kind, name, types


def error(code: str, step: str | None, field: str | None, message: str) -> Problem:
    return Problem("error", code, step, field, message)


def warning(code: str, step: str | None, field: str | None, message: str) -> Problem:
    return Problem("warning", code, step, field, message)


def has_errors(problems: Iterable[Problem]) -> bool:
    return any(problem.severity == "error" for problem in problems)
