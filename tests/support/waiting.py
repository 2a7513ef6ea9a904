"""Tests wait on conditions; they do not sleep."""

import time


def until(condition, seconds=20):
    """Gives the condition's first truthy value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
    return found
