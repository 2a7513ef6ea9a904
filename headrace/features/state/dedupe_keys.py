"""Dedupe keys. Each has one holder until it expires or is freed."""

from headrace.base.database import Row, Sql, Transaction

_TAKE = Sql("""
INSERT INTO dedupe_keys AS k (digest, run_id, holder, expires_at)
VALUES (:digest, :run_id, :holder, clock_now() + make_interval(secs => :seconds))
ON CONFLICT (digest) DO UPDATE
SET run_id = excluded.run_id, holder = excluded.holder, expires_at = excluded.expires_at
WHERE k.expires_at <= clock_now()
RETURNING run_id, holder, expires_at
""")
_HOLDER = Sql("SELECT run_id, holder, expires_at FROM dedupe_keys WHERE digest = :digest")
_RENEW = Sql("""
UPDATE dedupe_keys
SET expires_at = greatest(expires_at, clock_now() + make_interval(secs => :seconds))
WHERE digest = :digest RETURNING run_id, holder, expires_at
""")
_IS_HELD = Sql("SELECT FROM dedupe_keys WHERE digest = :digest AND expires_at > clock_now()")
_FREE = Sql("DELETE FROM dedupe_keys WHERE digest = ANY(:digests) AND run_id = :run_id")


async def is_held(tx: Transaction, digest: bytes) -> bool:
    return bool(await _IS_HELD.all(tx, digest=digest))


async def take(
    tx: Transaction, digest: bytes, run_id: str, holder: str, seconds: float, renew: bool
) -> Row:
    """Take the key if it is free, and return its holder's row either way. With `renew`, a key that
    is already held is extended to `seconds` from now."""
    taken = await _TAKE.first(tx, digest=digest, run_id=run_id, holder=holder, seconds=seconds)
    # A conflicting insert locks the row, so it still exists.
    return (
        taken or (await (_RENEW if renew else _HOLDER).all(tx, digest=digest, seconds=seconds))[0]
    )


async def free(tx: Transaction, run_id: str, digests: list[bytes]) -> None:
    await _FREE.all(tx, run_id=run_id, digests=digests)
