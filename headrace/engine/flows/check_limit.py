"""Checks `max_concurrent`. Its model takes a number below 1, since stored versions may hold one."""

from headrace.base.problems import error, warning
from headrace.engine.flows.document import Document

BELOW_ONE = error(
    "bad_value",
    None,
    "settings.max_concurrent",
    "This must be at least 1. For no limit, leave it out; to hold runs, pause the flow.",
)
COUNTS_AS_ONE = warning(
    "limit_below_one",
    None,
    "settings.max_concurrent",
    "A limit below 1 counts as 1, and only a flow that already has it can be published. Write 1.",
)


def is_below_one(document: Document) -> bool:
    limit = document.settings.max_concurrent
    return limit is not None and limit < 1
