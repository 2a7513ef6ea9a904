"""Acts once on a member's form that is sent again because its answer was lost.

A repeat has the same `Idempotency-Key`, address and fields. A form that was refused leaves no
receipt, so it can be sent again.
"""

from contextlib import suppress

from litestar.types import Message, Scope

from headrace.base import data
from headrace.base.database import UNAVAILABLE, Sql
from headrace.base.errors import Conflict, Unavailable
from headrace.base.names import digest
from headrace.web.http.request import API, Request

# One that is not done expires soon, because its server may have stopped.
_BEGIN = Sql("""
INSERT INTO form_receipts AS r (digest, done, expires_at)
VALUES (:digest, false, clock_now() + interval '5 minutes')
ON CONFLICT (digest) DO UPDATE SET done = false, expires_at = excluded.expires_at
WHERE r.expires_at < clock_now() RETURNING true
""")
_FIND = Sql("SELECT redirect FROM form_receipts WHERE digest = :digest AND done")
_FINISH = Sql("""
UPDATE form_receipts
SET done = true, redirect = :redirect, expires_at = clock_now() + interval '1 day'
WHERE digest = :digest
""")
_WITHDRAW = Sql("DELETE FROM form_receipts WHERE digest = :digest")


async def refuse_repeat(request: Request) -> None:
    person, key = getattr(request, "person", None), request.idempotency_key
    if not (person and key) or request.method != "POST" or request.url.path.startswith(API + "/"):
        return
    # Choosing another file changes the key. Signing keeps a password from being guessed.
    texts = [each for each in (await request.form()).multi_items() if isinstance(each[1], str)]
    platform, sent = request.platform, (person.id, key, str(request.url), texts)
    receipt, pool = digest(platform.cipher.sign(f"receipt {sent!r}")), platform.db.pool
    if await _BEGIN.first(pool, digest=receipt):
        request.state["receipt"] = pool, receipt
    elif found := await _FIND.first(pool, digest=receipt):
        message = "This was done the first time, but the answer was lost. Reload to see the result."
        raise Conflict(message, "repeated", redirect=data.decode(found["redirect"]))
    else:
        raise Unavailable("The server is still working on this. Try again in a moment.")


async def store_receipt(message: Message, scope: Scope) -> None:
    if message["type"] != "http.response.start" or "receipt" not in scope["state"]:
        return
    pool, receipt = scope["state"].pop("receipt")
    with suppress(*UNAVAILABLE):
        if message["status"] >= 400:
            await _WITHDRAW.all(pool, digest=receipt)
        else:
            redirect = data.encode(scope["state"].get("redirect"))
            await _FINISH.all(pool, digest=receipt, redirect=redirect)
