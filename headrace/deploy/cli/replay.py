from pathlib import Path

import click

from headrace.base import data
from headrace.base.names import checked_slug
from headrace.deploy.cli.check import FILE, describe_findings
from headrace.engine.flows.source import read_document
from headrace.features.promotion.api_client import connect, solution_option
from headrace.features.replay.wording import VERDICTS, group_by_findings, summary

_MAX_RUN_IDS = 5


@click.command()
@click.argument("flow")
@click.option("--last", default=100, show_default=True, help="How many of the latest real runs.")
@click.option("--file", type=FILE, help="A flow file to replay in place of the draft.")
@click.option("--json", "as_json", is_flag=True, help="Print the API's report.")
@solution_option
def replay(flow: str, last: int, file: Path | None, as_json: bool, solution: str) -> None:
    """Say what a flow's draft would have done in its last real runs. Nothing is sent.

    Exits with 1 if a run would differ, else with 3 if one cannot be judged.
    """
    body = {"last": last, "document": file and read_document(file.read_bytes())}
    with connect(solution) as client:
        report = client.call(
            "POST", f"{client.solution_path}/flows/{checked_slug(flow)}/replay", body
        )
    if as_json:
        click.echo(data.encode(report))
    else:
        for runs in group_by_findings(report):
            heading = f"{len(runs):,} run{'s' * (len(runs) > 1)} {VERDICTS[runs[0]['verdict']]}"
            ids = ", ".join(run["id"] for run in runs[:_MAX_RUN_IDS])
            click.echo(f"{heading}: {ids}" + (", …" if len(runs) > _MAX_RUN_IDS else ""))
            click.echo("\n".join([*describe_findings(runs[0]["findings"]), ""]))
        click.echo(summary(report))
    counts = report["counts"]
    raise SystemExit(
        1 if counts["different"] else 3 * bool(counts["unknown"] or report["timed_out"])
    )
