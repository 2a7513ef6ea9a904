"""Servers other than Headrace: the peers, and the service that workloads call."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

from tests.support.paths import ROOT
from tests.support.servers import free_port
from tests.support.waiting import until


def installed(folder):
    """The peers have environments of their own, built when they are first needed."""
    subprocess.run(["make", "--silent", f"{folder}/installed"], cwd=ROOT, check=True)
    return ROOT / folder


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(module, *arguments, python=sys.executable):
    """Runs a module of `peers` on a free port. Gives its URL and its process id."""
    port = free_port()
    command = [python, "-m", f"tests.benchmarks.peers.{module}", str(port), *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=sys.stderr, start_new_session=True) as process:
        try:
            until(lambda: process.poll() is not None or _listens(port), 600)
            assert process.poll() is None, f"{module} did not start."
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
