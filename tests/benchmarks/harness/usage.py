"""CPU time and memory of whole process trees."""

import time
from contextlib import suppress

import psutil


def _tree(root):
    process = psutil.Process(root)
    return [process, *process.children(recursive=True)]


def cpu_seconds(*roots):
    """User plus system time, including children that have exited."""
    total = 0.0
    for process in (each for root in roots for each in _tree(root)):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def cpu_ms_a_second(pids, seconds):
    """Of whatever they do in the next `seconds`."""
    before = cpu_seconds(*pids)
    time.sleep(seconds)
    return (cpu_seconds(*pids) - before) * 1000 / seconds


def memory_mb(root):
    """Resident memory. Shared pages count once for each process, so this is not for PostgreSQL."""
    return sum(process.memory_info().rss for process in _tree(root)) / 1e6


def settle(*roots):
    """Wait, at most 10 s, for work that a server does after it has answered."""
    for _ in range(50):
        before = cpu_seconds(*roots)
        time.sleep(0.2)
        if cpu_seconds(*roots) - before < 0.035:
            return
