"""The problems of a flow file with their line numbers, for `headrace check` and `push`."""

from pathlib import Path

from headrace.base.errors import Refusal
from headrace.base.problems import Problem, error
from headrace.base.yaml.errors import Unreadable
from headrace.engine.flows import checker
from headrace.engine.flows.source import LineFinder, read_document


def problems_in(raw: bytes) -> list[tuple[int, Problem]]:
    """Each with its line, in the order of the file."""
    try:
        problems = checker.check(read_document(raw))
    except Unreadable as unreadable:
        return [(unreadable.line, unreadable.problem)]
    except Refusal as refusal:
        return [(1, error(refusal.code, None, None, refusal.message))]
    return with_lines(raw, problems)


def with_lines(raw: bytes, problems: list[Problem]) -> list[tuple[int, Problem]]:
    lines = LineFinder(raw if problems else b"")
    return sorted(((lines.of(_place(p)), p) for p in problems), key=lambda found: found[0])


def _place(problem: Problem) -> list[str]:
    step = problem.step
    owner = [] if step is None else ["trigger"] if step == "trigger" else ["steps", step]
    return owner + (problem.field.split(".") if problem.field else [])


def format_problem(file: Path, line: int, problem: Problem) -> str:
    place = ".".join(filter(None, [problem.step, problem.field]))
    parts = [f"{file}:{line}", problem.severity, place, f"{problem.message} [{problem.code}]"]
    return ": ".join(filter(None, parts))
