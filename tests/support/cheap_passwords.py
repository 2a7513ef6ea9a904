"""The `headrace` command with password hashes that cost next to nothing.

No setting does this, so that no real installation can. Run as a script, it is that command.
"""

import subprocess
import sys

from argon2 import PasswordHasher

from headrace.deploy.cli import main
from headrace.tenants import accounts


def hash_cheaply():
    assert isinstance(accounts._HASHER, PasswordHasher)
    accounts._HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


def execute_with_cheap_passwords(arguments, environment, log):
    """For the `launch` of a Site. Unlike a forked process, it imports only what it needs."""
    command = [sys.executable, "-P", __file__, *arguments]
    with log.open("ab") as out:
        return subprocess.Popen(command, env=environment, stdout=out, stderr=out)


if __name__ == "__main__":
    hash_cheaply()
    main(prog_name="headrace")
