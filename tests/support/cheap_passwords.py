"""The `headrace` command with password hashes that cost next to nothing.

No setting does this, so that no real installation can. Run as a script, it is that command.
"""

import sys

from argon2 import PasswordHasher

from headrace.deploy.cli import main
from headrace.tenants import accounts

COMMAND = [sys.executable, "-P", __file__]
"""Unlike a forked process, it imports only what it needs, as a real server does."""


def hash_cheaply():
    assert isinstance(accounts._HASHER, PasswordHasher)
    accounts._HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


if __name__ == "__main__":
    hash_cheaply()
    main(prog_name="headrace")
