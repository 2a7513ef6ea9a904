"""Gives each request an account in the memory budget, and closes it before a large response is
sent, so that a slow reader holds no memory."""

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from headrace.base.memory import CURRENT, Account, Reservation
from headrace.base.spool import PIECE, Spool

_LARGE_RESPONSE = 4 * PIECE


def account_for_memory(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        account = Account(scope["litestar_app"].state["engine"].platform.memory.requests, "")
        spool: Spool | None = None

        async def send_or_spool(message: Message) -> None:
            nonlocal spool
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if is_last and len(body := message["body"]) > _LARGE_RESPONSE:  # type: ignore[typeddict-item]
                (spool := Spool()).write(body)
            else:
                await send(message)

        token = CURRENT.set(Reservation(account))
        try:
            await app(scope, receive, send_or_spool)
        finally:
            account.close()
            CURRENT.reset(token)
        if spool:
            with spool:
                for piece in spool.pieces():
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body", "body": b"", "more_body": False})

    return serve
