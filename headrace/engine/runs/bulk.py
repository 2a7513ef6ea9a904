"""Retry, Rerun or Cancel for many runs. They are taken oldest first, so ordered keys keep order."""

import time
from dataclasses import replace
from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from headrace.base.errors import Refusal, TooLarge
from headrace.engine.outcomes import OPEN, RETRIABLE
from headrace.engine.runs import controls, listing
from headrace.engine.runs.listing import RunFilter
from headrace.engine.runtime import Engine
from headrace.tenants.scope import Scope

Action: TypeAlias = Literal["retry", "retry_current", "rerun", "cancel"]

MAX_RUNS = 100_000
_SEARCH_SECONDS, _WORK_SECONDS = 20, 30
_AT_ONCE = 2000


class Refused(TypedDict):
    id: str
    code: str
    message: str


class Outcome(TypedDict):
    done: int
    refused: list[Refused]
    remaining: list[str]
    """What there was no time for. Send these as `ids` to go on."""


def _statuses(action: Action, wanted: str) -> list[str]:
    """Those among the wanted ones that the action applies to."""
    if action == "rerun":
        return [wanted]
    if action == "cancel":
        return [wanted or "open"] if wanted in ("", "open", *OPEN) else []
    return [status for status in RETRIABLE if wanted in ("", status)]


async def select(scope: Scope, action: Action, wanted: RunFilter) -> list[str]:
    """All the runs that match and that the action applies to."""
    wanted.check()
    ids: list[str] = []
    deadline = time.monotonic() + _SEARCH_SECONDS
    for status in _statuses(action, wanted.status):
        cursor: str | None = ""
        while cursor is not None:
            found, cursor = await listing.find_ids(
                scope, replace(wanted, status=status), _AT_ONCE, cursor
            )
            ids += found
            if len(ids) > MAX_RUNS or time.monotonic() > deadline:
                raise TooLarge(
                    f"A selection is at most {MAX_RUNS:,} runs, found within {_SEARCH_SECONDS} s. "
                    "Nothing was done: narrow it by time.",
                    "too_many_runs",
                )
    return ids


async def _apply(engine: Engine, scope: Scope, action: Action, run_id: str) -> None:
    if action == "cancel":
        await controls.cancel(engine, scope, run_id, wait=0)
    elif action == "rerun":
        await controls.rerun(engine, scope, run_id)
    else:
        await controls.retry(engine, scope, run_id, action == "retry_current")


async def apply(
    engine: Engine, scope: Scope, action: Action, ids: list[str], dry_run: bool
) -> Outcome:
    """One run's refusal does not stop the others."""
    left, refused, done = sorted(set(ids), reverse=True), [], 0
    deadline = time.monotonic() + _WORK_SECONDS
    while left and not dry_run and time.monotonic() < deadline:
        run_id = left.pop()
        try:
            await _apply(engine, scope, action, run_id)
            done += 1
        except Refusal as refusal:
            refused.append(Refused(id=run_id, code=refusal.code, message=refusal.message))
    return Outcome(done=done, refused=refused, remaining=left[::-1])
