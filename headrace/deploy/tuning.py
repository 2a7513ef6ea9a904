"""Sets Python up for a process that serves many runs at once."""

import atexit
import gc
import sys


def load_lightly() -> None:
    gc.set_threshold(20_000)
    # Collecting every module's objects would add a quarter of a second to each command.
    atexit.register(gc.freeze)
    # httpx would load its own command line, and with it 3 MB of Rich and Pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]


def tune_interpreter() -> None:
    """Call once the process has loaded what it needs."""
    load_lightly()
    gc.collect()
    gc.freeze()
    # Beside a thread that computes, the event loop waits this long after each system call.
    sys.setswitchinterval(0.0001)
