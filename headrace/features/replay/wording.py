"""Summarises a replay report, for the Publish dialog and the command line."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headrace.features.replay.report import Report, RunReport

VERDICTS = {
    "different": "would differ",
    "unknown": "cannot be judged",
    "as_deployed": "would differ only as on the deployed version",
    "same": "would go the same way",
}
_STEP_ID = re.compile(r"(^|wait for |answer for |^What )'([^']+)'")
"""Where a finding names a step. Its other quoted words are outlets."""


def with_titles(message: str, titles: dict[str, str]) -> str:
    """A finding's message, with its steps named as on the canvas."""
    return _STEP_ID.sub(lambda found: f"{found[1]}“{titles.get(found[2], found[2])}”", message)


def summary(report: "Report") -> str:
    names = [
        name.removeprefix("settings.").replace("trigger.", "the trigger's ").replace("_", " ")
        for name in report["not_judged"]
    ]
    unjudged = f" A replay cannot judge the change to: {', '.join(names)}." if names else ""
    return _count_of_runs(report) + unjudged


def _count_of_runs(report: "Report") -> str:
    total, counts = report["replayed"], report["counts"]
    late = " The time limit came before the rest." if report["timed_out"] else ""
    if not total:
        return (
            "No run was replayed within the time limit." if late else "No real run has ended yet."
        )
    parts = [f"{counts[name]:,} {words}" for name, words in VERDICTS.items() if counts[name]]  # type: ignore[index]
    runs = "the last run" if total == 1 else f"the last {total:,} runs"
    return f"Of {runs}, {', '.join(parts)}.{late}"


def group_by_findings(report: "Report") -> "list[list[RunReport]]":
    """Group the runs that have the same findings, with the most serious verdict first."""
    groups: dict[tuple[object, ...], list[RunReport]] = {}
    for run in report["runs"]:
        if found := [(each["kind"], each["step"]) for each in run["findings"]]:
            key = run["verdict"], run["findings"][0]["message"], *found
            groups.setdefault(key, []).append(run)
    order = list(VERDICTS)
    return sorted(groups.values(), key=lambda runs: (order.index(runs[0]["verdict"]), -len(runs)))
