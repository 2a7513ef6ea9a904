"""ETags and If-Match, for the routes that declare `opt=edits(...)`.

A page sends the revision that it showed as the field `$revision`. The revision is checked before
the handler runs, and again before the commit of the transaction that changes it. So a service needs
no check of its own, but it must write in a transaction.
"""

import asyncio
import re
from collections import defaultdict
from typing import Any

from litestar.datastructures import MutableScopeHeaders
from litestar.handlers import BaseRouteHandler
from litestar.types import Message, Scope

from headrace.base.database import Executor, Transaction, before_commit
from headrace.base.errors import Stale
from headrace.base.names import is_id
from headrace.base.revisions import ABSENT, Editable
from headrace.web.http.request import API, Request, payload_of

FIELD = "$revision"
_ANY = "*"


def edits(editable: Editable) -> dict[str, Any]:
    """For the `opt` of the routes that read, change or delete one such thing."""
    return {"edits": editable}


class _Edit:
    def __init__(
        self, editable: Editable, parameters: dict[str, Any], pool: Executor, seen: list[str] | None
    ) -> None:
        """`seen` holds the revisions that the caller accepts; None accepts all."""
        self._editable, self._parameters, self._pool, self._seen = editable, parameters, pool, seen
        self._task = asyncio.current_task()
        self.revision, self.written = ABSENT, False

    async def check_before_handler(self) -> None:
        self.revision = await self._editable.read_revision(self._pool, self._parameters)
        self._require_seen(self.revision)

    async def check_before_commit(self, tx: Transaction) -> None:
        """A transaction that has changed the row holds its lock, so another connection reads
        exactly the revision that is about to be replaced."""
        if self.written or asyncio.current_task() is not self._task:
            return
        own = await self._editable.read_revision(tx, self._parameters)
        committed = await self._editable.read_revision(self._pool, self._parameters)
        if own != committed:
            self._require_seen(committed)
            self.revision = own
            tx.after(lambda: setattr(self, "written", True))

    def end(self) -> None:
        self._task = None

    def _require_seen(self, current: str) -> None:
        seen, exists = self._seen, current != ABSENT
        if seen is None or current in seen or (exists and _ANY in seen):
            return
        fate = "changed" if exists else "deleted"
        message = f"Nothing was done: this {self._editable.noun} was {fate} after you loaded it."
        raise Stale(message, exists=exists)


def _is_api(request: Request) -> bool:
    return request.scope["path"].startswith(API + "/")


async def _revisions_seen(request: Request) -> list[str] | None:
    if not _is_api(request):
        return (await request.form()).getall(FIELD, []) or None
    if "if-match" not in request.headers:
        return None
    # A proxy that compresses a response marks its ETag as weak.
    return re.findall(r'[^\s,"]+', ",".join(request.headers.getall("if-match")).replace("W/", ""))


async def _parameters(request: Request, editable: Editable) -> dict[str, Any]:
    given: dict[str, Any] = {name: each[0] for name, each in request.query_params.dict().items()}
    if editable.in_body and request.method in ("PUT", "POST"):
        body = payload_of(await request.body()) if _is_api(request) else await request.form_data()
        sent = body if isinstance(body, dict) else {}
        given |= {name: sent[name] for name in editable.in_body if name in sent}
    texts = {
        name: str(value or "").replace("\0", "?").encode(errors="replace").decode()
        for name, value in (given | request.path_params).items()
    }
    here, person = getattr(request, "here", None), getattr(request, "person", None)
    member_id = request.path_params.get("member_id", "")
    ids = {
        "tenant_id": here and here.tenant.id,
        "solution_id": here and here.within and here.within.id,
        "person_id": person and person.id,
        "member_id": member_id if is_id(member_id) else None,
    }
    return defaultdict(str, texts | ids)


async def check_revision(request: Request, handler: BaseRouteHandler) -> None:
    """Sets `request.revision`. That is read first, so it is never newer than what a page shows."""
    if (editable := handler.opt.get("edits")) is None:
        return
    reading = request.method in ("GET", "HEAD")
    seen = None if reading else await _revisions_seen(request)
    edit = _Edit(editable, await _parameters(request, editable), request.platform.db.pool, seen)
    await edit.check_before_handler()
    request.revision, request.state["edit"] = edit.revision, edit
    if not reading:
        before_commit.set(edit.check_before_commit)


async def add_etag(message: Message, scope: Scope) -> None:
    """A refusal gets one only if it follows a change, as when a draft is saved but cannot run."""
    edit: _Edit | None = scope["state"].pop("edit", None)
    if edit is None or message["type"] != "http.response.start":
        return
    edit.end()
    if edit.revision != ABSENT and (message["status"] < 400 or edit.written):
        MutableScopeHeaders.from_message(message)["etag"] = f'"{edit.revision}"'
