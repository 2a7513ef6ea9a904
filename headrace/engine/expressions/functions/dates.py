"""Dates and times."""

from headrace.base.times import iso
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.library import function


@function("now()")
def now(env: Env) -> str:
    """When the run was queued; the present in a Delay, or with `use_queued_time` off."""
    return iso(env.clock() if env.now is None else env.now)


@function("clock()")
def clock(env: Env) -> str:
    """The present."""
    return iso(env.clock())
