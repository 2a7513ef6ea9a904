"""Sets Python up for a process that serves many runs at once."""

import gc
import sys


def tune_interpreter() -> None:
    """Call once the process has loaded what it needs."""
    gc.freeze()
    gc.set_threshold(20_000)
    # Beside a thread that computes, the event loop waits this long after each system call.
    sys.setswitchinterval(0.0003)
