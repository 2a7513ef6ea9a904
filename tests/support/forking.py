"""`headrace` processes that are forked from one that has imported everything already, for tests
that start many. Only these can be caught at a crash point. They share one name in
PostgreSQL, so they count as one process, and they cannot take `--processes`."""

import multiprocessing
import os
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from functools import cache, partial

import asyncpg

from headrace.base import crash_points
from headrace.deploy.cli import main
from headrace.engine.runs.engine import PERIODIC_JOBS


@cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.preload", __name__])
    return context


class Trap:
    """Catches the first process that reaches a crash point, once."""

    def __init__(self, folder):
        self.path = folder / "trap"

    def set(self, side, point, action):
        """`action` is `die`, `freeze`, or `disconnect` for an error from the database."""
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{side} {point} {action}")
        draft.rename(self.path)

    def has_sprung(self):
        return not self.path.exists()


def _in_periodic_job():
    """Such a job opens transactions at times of its own, which a test does not mean."""
    jobs = {job.__code__ for job in PERIODIC_JOBS}
    return any(frame.f_code in jobs for frame, _ in traceback.walk_stack(None))


def _watch(path, side, point):
    try:
        *wanted, action = path.read_text().split()
        if wanted != [side, point] or (point == "transaction" and _in_periodic_job()):
            return
        path.unlink()
    except FileNotFoundError:
        return
    if action == "disconnect":
        raise asyncpg.ConnectionDoesNotExistError("connection was closed by a test")
    os.kill(os.getpid(), {"die": signal.SIGKILL, "freeze": signal.SIGSTOP}[action])


def _become(arguments, environment, log, trap, prepare):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as out:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(out.fileno(), stream.fileno())
    crash_points.watcher = trap and partial(_watch, trap.path)
    if prepare:
        prepare()
    main(arguments)


class Forked:
    """As much of `subprocess.Popen` as `Process` uses. The new process first calls `prepare`,
    a function of a module in `tests.support`."""

    def __init__(self, arguments, environment, log, trap=None, prepare=None):
        log.touch()
        given = [arguments, environment, log, trap, prepare]
        self._child = _context().Process(target=_become, args=given)
        self._child.start()
        self.pid = self._child.pid

    def poll(self):
        return self._child.exitcode

    def wait(self, seconds):
        self._child.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("headrace", seconds)
        return self.poll()

    def send_signal(self, how):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)

    def terminate(self):
        self.send_signal(signal.SIGTERM)
