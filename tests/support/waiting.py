"""Tests wait on conditions; they do not sleep."""

import time


def until(condition, seconds=20):
    """Gives the condition's first truthy value."""
    began = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "The condition never came true."
        # Asking costs CPU too, so a long wait asks less often.
        time.sleep(min(0.01 + waited / 10, 0.05))
    return found
