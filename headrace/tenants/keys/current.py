"""A process starts only with the key that the stored secrets are sealed under."""

import secrets

from headrace.base.errors import Conflict
from headrace.tenants.cipher import Cipher
from headrace.tenants.database import Executor, Sql

# The lock makes a starting process wait for a rotation that is under way.
_READ = Sql("SELECT sealed FROM signing_key FOR SHARE")
_MAKE = Sql("INSERT INTO signing_key VALUES (true, :sealed) ON CONFLICT DO NOTHING")
WRONG_KEY = (
    "This database's secrets are sealed under another key than the one in HEADRACE_SECRET_KEY or "
    "secret.key. Give it that key. If `headrace admin rotate-key` was interrupted, run it again."
)


def new_key() -> str:
    return secrets.token_urlsafe(32)


async def cipher_for(on: Executor, secret_key: str) -> Cipher:
    cipher = Cipher(secret_key)
    while (row := await _READ.first(on)) is None:
        await _MAKE.all(on, sealed=cipher.seal(new_key()))
    if not cipher.opens(row["sealed"]):
        raise Conflict(WRONG_KEY, "wrong_key")
    return Cipher(secret_key, cipher.open(row["sealed"]))
