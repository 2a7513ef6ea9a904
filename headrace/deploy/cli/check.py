import json
from dataclasses import asdict
from pathlib import Path

import click

from headrace.base.problems import has_errors
from headrace.engine.declarations.fields import Config
from headrace.features.promotion.files import (
    format_problem,
    problems_in,
)
from headrace.features.replay import CASE

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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
        click.echo("\n".join(format_problem(*each) for each in found) or "No problems.")
    raise SystemExit(int(has_errors(problem for *_, problem in found)))
