import asyncio
from collections import Counter
from pathlib import Path

import click

from headrace.base.errors import Invalid, Refusal
from headrace.base.yaml.reader import read_yaml
from headrace.deploy.cli.check import describe_findings
from headrace.engine.flows.document import Document
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.source import read_document
from headrace.engine.sandbox.pool import Sandboxes
from headrace.features.promotion.files import format_problem, problems_in, replace_file, rewritten
from headrace.features.replay import CASE
from headrace.features.replay.recording import flow_file_of, read_case, write_case
from headrace.features.replay.replayer import Replayer
from headrace.features.replay.report import group_findings


def _replayer(file: Path, sandboxes: Sandboxes) -> Replayer:
    raw = file.read_bytes()
    errors = [
        format_problem(file, *each) for each in problems_in(raw) if each[1].severity == "error"
    ]
    if errors:
        raise Invalid("\n  ".join(errors))
    return Replayer(Graph(Document.model_validate(read_document(raw))), sandboxes)


def _run_case(
    loop: asyncio.Runner, case: Path, replayer: Replayer, update: bool
) -> tuple[str, list[str]]:
    replayed = loop.run(replayer.replay(read_case(raw := case.read_bytes())))
    if not replayed.findings:
        return "passed", []
    lines = list(describe_findings(group_findings(replayed.findings)))
    if update and replayed.recording:
        fresh = write_case(replayed.recording).encode()
        commented = rewritten(raw, read_yaml(fresh.decode())) if b"#" in raw else None
        replace_file(case, commented or fresh)
        return "updated", lines
    return "failed", lines


def _run_cases(cases: list[Path], update: bool) -> Counter[str]:
    outcomes = Counter[str]()
    replayers: dict[Path, Replayer] = {}
    sandboxes = Sandboxes()
    with asyncio.Runner() as loop:
        for case in cases:
            try:
                if (file := flow_file_of(case)) not in replayers:
                    replayers[file] = _replayer(file, sandboxes)
                outcome, lines = _run_case(loop, case, replayers[file], update)
            except (Refusal, OSError) as error:
                outcome, lines = "failed", [f"  {error}"]
            outcomes[outcome] += 1
            click.echo("\n".join([f"{outcome.upper():7} {case}", *lines]))
        loop.run(sandboxes.aclose())
    return outcomes


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(True, file_okay=False, path_type=Path))
@click.option("--update", is_flag=True, help="Make each case that differs expect the new results.")
def test(folder: Path, update: bool) -> None:
    """Run the test cases in a folder against the flow files beside them.

    Needs no server and sends nothing. Exits with 1 if a case fails, or there is none.
    """
    if not (cases := sorted(folder.rglob(f"*{CASE}"))):
        raise Invalid(f"There is no *{CASE} file in {folder}. Save one with `headrace case`.")
    outcomes = _run_cases(cases, update)
    click.echo(", ".join(f"{count:,} {name}" for name, count in sorted(outcomes.items())) + ".")
    raise SystemExit(int("failed" in outcomes))
