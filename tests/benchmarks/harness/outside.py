"""Servers other than Headrace: the peers, and the service that workloads call."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import free_port
from tests.support.waiting import until

ROOT = Path(__file__).parents[3]


def peers_python():
    """The peers have an environment of their own, built when it is first needed."""
    subprocess.run(["make", "--silent", ".venv-peers/installed"], cwd=ROOT, check=True)
    return ROOT / ".venv-peers" / "bin" / "python"


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(module, *arguments, python=sys.executable):
    """Runs a module of `peers` on a free port. Gives its URL and its process id."""
    port = free_port()
    command = [python, "-m", f"tests.benchmarks.peers.{module}", str(port), *arguments]
    with subprocess.Popen(command, cwd=ROOT) as process:
        try:
            until(lambda: process.poll() is not None or _listens(port), 120)
            assert process.poll() is None, f"{module} did not start."
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            process.kill()
