"""The moments around every commit and effect, by name, so that a test can die at each.

No setting turns them on: a test sets `watcher` in a process that it has forked.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

Side: TypeAlias = Literal["before", "after"]
CommitKind: TypeAlias = Literal[
    "create",
    "create_ended",
    "debounce",
    "checkpoint",
    "release",
    "end",
    "hand_over",
    "amend",
    "reopen",
]
"""The commits that `engine.runs.store` makes of a run."""
Point: TypeAlias = Literal[
    CommitKind,
    # The commit that stores a child together with its parent's step.
    "start_child",
    # The call of a step, by its mode.
    "read",
    "write",
    "commit",
    # The COMMIT of a step's transaction, of a run's completion hooks, and of any other.
    "step_transaction",
    "completion_hooks",
    "transaction",
    # Taking runs from the queue, and sending queued mail.
    "claim",
    "mail",
]

watcher: Callable[[Side, Point], None] | None = None


def reach(side: Side, point: Point) -> None:
    if watcher:
        watcher(side, point)
