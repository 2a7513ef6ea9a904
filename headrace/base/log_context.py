"""Context that is added to each log line."""

from contextvars import ContextVar

RUN_ID: ContextVar[str | None] = ContextVar("run_id", default=None)
"""The run that the current task works on."""
