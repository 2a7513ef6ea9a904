"""The authentication methods of an HTTP Connection."""

import base64
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from headrace.base.errors import Invalid
from headrace.base.network.messages import HEADER_NAME, READS, Request
from headrace.tenants.connections.kinds import (
    Address,
    OpenConnection,
    Secret,
    SecretLine,
    SettingsModel,
)

Name = Annotated[str, Field(min_length=1, max_length=500)]


class Auth(SettingsModel):
    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        return request


def with_header(request: Request, name: str, value: str) -> Request:
    return replace(request, headers=request.headers | {name.lower(): value})


class NoAuth(Auth):
    type: Literal["none"] = "none"


class Bearer(Auth):
    type: Literal["bearer"]
    token: SecretLine
    """Sent as `Authorization: Bearer TOKEN`."""

    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        return with_header(request, "authorization", f"Bearer {self.token.get_secret_value()}")


class Basic(Auth):
    type: Literal["basic"]
    username: Annotated[Name, Field(pattern="^[^:]*$")]
    password: Secret

    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        login = base64.b64encode(f"{self.username}:{self.password.get_secret_value()}".encode())
        connection.scrubber.add(login.decode())
        return with_header(request, "authorization", f"Basic {login.decode()}")


class Header(Auth):
    type: Literal["header"]
    name: Annotated[Name, Field(pattern=HEADER_NAME, examples=["X-Api-Key"])]
    value: SecretLine

    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        return with_header(request, self.name, self.value.get_secret_value())


class Query(Auth):
    type: Literal["query"]
    name: Annotated[Name, Field(examples=["api_key"])]
    value: SecretLine

    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        return request.with_query({self.name: self.value.get_secret_value()})


class BodyField(Auth):
    type: Literal["body"]
    name: Annotated[Name, Field(examples=["api_key"])]
    """A field that is added to the body of each write."""
    value: SecretLine

    def sign(self, connection: OpenConnection[Any], request: Request) -> Request:
        if request.body is None and request.method in READS:
            return request
        body = {} if request.body is None else request.body
        if type(body) is not dict or request.body_type == "text":
            message = (
                f"body: '{connection.slug}' adds its key to the body, so that must be an object."
            )
            raise Invalid(message, "invalid_input")
        return replace(request, body=body | {self.name: self.value.get_secret_value()})


class OAuth(Auth):
    token_url: Address
    client_id: Annotated[Name, Field(title="Client ID")]
    client_secret: SecretLine
    scope: str = ""
    """Separated by spaces."""
    client_auth: Literal["basic", "post"] = "basic"
    """Whether the client's ID and secret go in a Basic header or in the body."""
    parameters: dict[str, str] = Field(default_factory=dict)
    """What else the provider asks for, such as `audience` or `access_type`."""


class ClientCredentials(OAuth):
    type: Literal["oauth2_client_credentials"]


class AuthorizationCode(OAuth):
    type: Literal["oauth2_authorization_code"]
    authorize_url: Address
    """Where Connect sends you to give your consent."""
    refresh_token: SecretLine | None = None
    """Only if you have one already, in place of Connect."""


AnyAuth = (
    NoAuth | Bearer | Basic | Header | Query | BodyField | ClientCredentials | AuthorizationCode
)
