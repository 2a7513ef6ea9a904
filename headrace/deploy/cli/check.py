import json
from dataclasses import asdict
from pathlib import Path

import click

from headrace.base.errors import Refusal
from headrace.base.problems import Problem, error, has_errors
from headrace.base.yaml.errors import Unreadable
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import checker
from headrace.engine.flows.source import LineFinder, read_document
from headrace.features.replay import CASE

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def problems_in(raw: bytes) -> list[tuple[int, Problem]]:
    """Each with its line, in the order of the file."""
    try:
        problems = checker.check(read_document(raw))
    except Unreadable as unreadable:
        return [(unreadable.line, unreadable.problem)]
    except Refusal as refusal:
        return [(1, error(refusal.code, None, None, refusal.message))]
    return located(raw, problems)


def located(raw: bytes, problems: list[Problem]) -> list[tuple[int, Problem]]:
    lines = LineFinder(raw if problems else b"")
    return sorted(((lines.of(_place(p)), p) for p in problems), key=lambda found: found[0])


def _place(problem: Problem) -> list[str]:
    step = problem.step
    owner = [] if step is None else ["trigger"] if step == "trigger" else ["steps", step]
    return owner + (problem.field.split(".") if problem.field else [])


def describe(file: Path, line: int, problem: Problem) -> str:
    place = ".".join(filter(None, [problem.step, problem.field]))
    parts = [f"{file}:{line}", problem.severity, place, f"{problem.message} [{problem.code}]"]
    return ": ".join(filter(None, parts))


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--json", "as_json", is_flag=True, help="Print the problems as a JSON list.")
def check(files: tuple[Path, ...], as_json: bool) -> None:
    """Find the problems in flow files. Needs no server; exits with 1 on an error.

    Test cases among the files are passed over.
    """
    # No help text is shown here, and reading it from the steps' source takes a fifth of the time.
    Config.model_config["use_attribute_docstrings"] = False
    flows = [file for file in files if not file.name.endswith(CASE)]
    found = [(file, *each) for file in flows for each in problems_in(file.read_bytes())]
    if as_json:
        listed = [{"file": str(file), "line": line, **asdict(p)} for file, line, p in found]
        click.echo(json.dumps(listed, indent=2, ensure_ascii=False))
    else:
        click.echo("\n".join(describe(*each) for each in found) or "No problems.")
    raise SystemExit(int(has_errors(problem for *_, problem in found)))
