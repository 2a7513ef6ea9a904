"""Acts once on a form that is sent again because its answer was lost.

A repeat has the same `Idempotency-Key`, address and fields. A form that was refused leaves no
receipt, so it can be sent again. Members' forms and `ONE_TIME_LINK` routes get receipts.
"""

from contextlib import suppress

from litestar.handlers import BaseRouteHandler
from litestar.types import Message, Scope

from headrace.base import data
from headrace.base.database import UNAVAILABLE, Sql
from headrace.base.errors import Conflict, Unavailable
from headrace.base.names import digest
from headrace.web.http.request import API, Request

ONE_TIME_LINK = {"one_time_link": True}
"""For the `opt` of a route that uses up a link, sets a password and signs the visitor in."""
_SIGN_IN = ("/sign-in", "That worked, but the answer was lost. Sign in with your password.")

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


async def refuse_repeat(request: Request, handler: BaseRouteHandler) -> None:
    person, key = getattr(request, "person", None), request.idempotency_key
    by_link = "one_time_link" in handler.opt
    is_form = request.method == "POST" and not request.url.path.startswith(API + "/")
    if not (is_form and key and (person or by_link)):
        return
    # Choosing another file changes the key. Signing keeps a password from being guessed.
    texts = [each for each in (await request.form()).multi_items() if isinstance(each[1], str)]
    platform, sent = request.platform, (person and person.id, key, str(request.url), texts)
    receipt, pool = digest(platform.cipher.sign(f"receipt {sent!r}")), platform.db.pool
    if await _BEGIN.first(pool, digest=receipt):
        request.state["receipt"] = pool, receipt
    elif found := await _FIND.first(pool, digest=receipt):
        message = "This was done the first time, but the answer was lost. Reload to see the result."
        # The session's cookie was lost with the first answer.
        onward = _SIGN_IN if by_link else data.decode(found["redirect"])
        raise Conflict(message, "repeated", redirect=onward)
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
