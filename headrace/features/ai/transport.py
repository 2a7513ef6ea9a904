"""How the makers' SDKs reach a server: through the guarded client, and in no other way."""

import json
from typing import Any

import httpx2

from headrace.base import data
from headrace.base.data import Json
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import HttpResponse, Request
from headrace.features.ai.connection import Ai
from headrace.features.usage.amounts import Tokens
from headrace.tenants.connections.kinds import OpenConnection

_JSON = {"content-type": "application/json", "accept": "application/json"}


class GuardedTransport(httpx2.AsyncBaseTransport):
    """For one request. The SDKs add headers from the environment, so none of theirs is sent."""

    def __init__(self, lent: OpenConnection[Ai]) -> None:
        self.lent, self.sent = lent, False
        self.answer: HttpResponse | None = None
        self.fault: NetworkError | None = None

    def options(self) -> dict[str, Any]:
        """For either SDK's client. The time limit is the caller's."""
        client = httpx2.AsyncClient(transport=self, trust_env=False)
        return {"api_key": "unused", "http_client": client, "max_retries": 0, "timeout": None}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        def connected() -> None:
            self.sent = True

        headers, http = _JSON | self.lent.settings.headers(), self.lent.scope.platform.network.http
        ours = Request("POST", str(request.url), headers=headers, body=await request.aread())
        try:
            answer = self.answer = await http.exchange(ours, connected)
            if answer.fault:
                raise answer.fault
        except NetworkError as fault:
            self.fault = fault
            raise
        return httpx2.Response(answer.status, headers=_JSON, content=answer.content)

    def body(self) -> Json:
        """The answer with every digit kept."""
        assert self.answer is not None
        return data.parse(self.answer.content)


def plain(value: Json) -> Any:
    """As the SDKs can encode it."""
    return json.loads(data.encode(value))


def tokens_of(sent: object, received: object, cached: object) -> Tokens | None:
    """None unless the counts can be believed. Servers that do not count leave them out, or at 0."""
    if type(sent) is int and type(received) is int and 0 < sent < 2**31 and 0 <= received < 2**31:
        return Tokens(sent, received, cached if type(cached) is int and 0 < cached <= sent else 0)
    return None
