from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from headrace.base.data import Json
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import Request
from headrace.tenants.connections import http
from headrace.tenants.connections.kinds import OpenConnection, SecretLine

_WAKE = "Wake it on ServiceNow's developer site."


class ApiKey(http.Auth):
    type: Literal["api_key"]
    key: SecretLine
    """Sent as `x-sn-apikey`."""

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        key = {"x-sn-apikey": self.key.get_secret_value()}
        return replace(request, headers=request.headers | key)


def result_in(status: int, body: Json) -> Json:
    """What an answer holds under `result`. Raises NetworkError, in ServiceNow's own words."""
    if type(body) is str and "Instance Hibernating" in body:
        raise NetworkError("instance_hibernating", f"The instance is hibernating. {_WAKE}")
    said = body if type(body) is dict else {}
    if 200 <= status < 300:
        if "result" in said or status == 204:
            return said.get("result")
        message = f"The answer is not from ServiceNow's API. Is the instance asleep? {_WAKE}"
        raise NetworkError("invalid_response", message)
    error = said["error"] if type(said.get("error")) is dict else {}
    words = ": ".join(str(error[key]) for key in ("message", "detail") if error.get(key))
    message = f"ServiceNow answered with status {status}{words and f' ({words})'}."
    if status == 404:
        message += " The record is missing, or an ACL hides it from this account."
    raise NetworkError("http_status", message)


class ServiceNow(http.Http):
    """A ServiceNow instance, for the Integration step."""

    kind: ClassVar[str] = "servicenow"
    title: ClassVar[str] = "ServiceNow"
    icon: ClassVar[str] = "ticket"

    url: Annotated[http.BaseAddress, Field(examples=["https://example.service-now.com"])]
    """The instance's address."""
    auth: Annotated[  # type: ignore[assignment]
        ApiKey | http.Basic | http.Bearer | http.ClientCredentials | http.AuthorizationCode,
        Field(discriminator="type", title="Authentication"),
    ]
    """New instances restrict Basic. For OAuth 2, the token URL ends in `/oauth_token.do`."""
    test_path: Annotated[str, Field(max_length=2000)] = "/api/now/table/incident?sysparm_limit=1"
    """What Test asks for. Name a table that the account may read."""

    async def signed(
        self, lent: OpenConnection[Any], request: Request, rejected: bool = False
    ) -> Request:
        json = {"accept": "application/json", "content-type": "application/json"}
        try:
            return await super().signed(
                lent, replace(request, headers=json | request.headers), rejected
            )
        except NetworkError as fault:
            if fault.code == "oauth_failed" and "status 200" in fault.message:
                fault.message += f" Is the instance hibernating? {_WAKE}"
            raise

    async def test(self, lent: OpenConnection[Any]) -> str:
        request = await self.signed(lent, Request("GET", self.test_path))
        answer = await lent.scope.platform.network.http.exchange(request)
        result_in(answer.status, answer.body()[0])
        return "ServiceNow accepts these credentials."
