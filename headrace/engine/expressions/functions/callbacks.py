"""Callbacks."""

from headrace.base.data import to_text
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.library import function


@function("callback_url('job')")
def callback_url(env: Env, key: str | int) -> str:
    """The address at which a POST ends this run's Wait step with that key."""
    env.spend(50)
    env.spend_on(key)
    return env.callback(to_text(key))
