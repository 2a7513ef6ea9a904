"""How each step of a run stands, for colouring its graph. Read from the tally, not the trail."""

from typing_extensions import TypedDict

from headrace.base.times import spoken
from headrace.engine.flows.graph import CLOSER
from headrace.engine.runs.record import Progress, Run


class Mark(TypedDict):
    state: str
    label: str


def _finished(done: int, failed: int, skipped: int, micros: int) -> Mark:
    state = "error" if failed else "success" if done else "skipped"
    if done + failed + skipped == 1:
        return Mark(state=state, label="" if skipped else spoken(micros / 1e6))
    counts = {"done": done, "failed": failed, "skipped": 0 if done or failed else skipped}
    return Mark(state=state, label=", ".join(f"{n:,} {word}" for word, n in counts.items() if n))


def marks_of(run: Run) -> dict[str, Mark]:
    progress = run.progress or Progress()
    marks = {"trigger": Mark(state="error" if run.refused else "success", label="")}
    for step, counts in progress.tally.items():
        if CLOSER not in step and any(counts):
            marks[step] = _finished(*counts)
    for each in progress.underway:
        if CLOSER not in each.step:
            so_far = marks[each.step]["label"] if each.iteration and each.step in marks else ""
            marks[each.step] = Mark(state=each.status, label=so_far)
    return marks
