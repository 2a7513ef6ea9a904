import base64
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from headrace.base.errors import Invalid
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import HEADER_NAME, READS, Request, origin_of
from headrace.tenants.connections.kinds import (
    ConnectionSettings,
    OpenConnection,
    RateLimit,
    Secret,
    SecretLine,
    SettingsModel,
)


def _address(url: str) -> str:
    url = url.strip()
    if origin_of(url) is None or "#" in url:
        raise ValueError("Write http:// or https:// and a host, with no user name or password")
    return url


def _base(url: str) -> str:
    if "?" in url:
        raise ValueError("A base address has no query. For a key in the query, use auth")
    return url


Address = Annotated[str, Field(max_length=2000), AfterValidator(_address)]
BaseAddress = Annotated[Address, AfterValidator(_base)]
Name = Annotated[str, Field(min_length=1, max_length=500)]


class Auth(SettingsModel):
    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        """`rejected`: the server answered 401 to the last request that this signed."""
        return request


def _with_header(request: Request, name: str, value: str) -> Request:
    return replace(request, headers=request.headers | {name.lower(): value})


class NoAuth(Auth):
    type: Literal["none"] = "none"


class Bearer(Auth):
    type: Literal["bearer"]
    token: SecretLine
    """Sent as `Authorization: Bearer TOKEN`."""

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        return _with_header(request, "authorization", f"Bearer {self.token.get_secret_value()}")


class Basic(Auth):
    type: Literal["basic"]
    username: Annotated[Name, Field(pattern="^[^:]*$")]
    password: Secret

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        login = base64.b64encode(f"{self.username}:{self.password.get_secret_value()}".encode())
        lent.scrubber.add(login.decode())
        return _with_header(request, "authorization", f"Basic {login.decode()}")


class Header(Auth):
    type: Literal["header"]
    name: Annotated[Name, Field(pattern=HEADER_NAME, examples=["X-Api-Key"])]
    value: SecretLine

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        return _with_header(request, self.name, self.value.get_secret_value())


class Query(Auth):
    type: Literal["query"]
    name: Annotated[Name, Field(examples=["api_key"])]
    value: SecretLine

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        return request.with_query({self.name: self.value.get_secret_value()})


class BodyField(Auth):
    type: Literal["body"]
    name: Annotated[Name, Field(examples=["api_key"])]
    """A field that is added to the body of each write."""
    value: SecretLine

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        if request.body is None and request.method in READS:
            return request
        body = {} if request.body is None else request.body
        if type(body) is not dict or request.body_type == "text":
            message = f"body: '{lent.slug}' adds its key to the body, so that must be an object."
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

    async def sign(self, lent: OpenConnection[Any], request: Request, rejected: bool) -> Request:
        from headrace.tenants.connections.oauth import access_token

        token = await access_token(lent, self, rejected)
        return _with_header(request, "authorization", f"Bearer {token}")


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


class Http(ConnectionSettings):
    """A web API, for HTTP requests and Integrations."""

    kind: ClassVar[str] = "http"
    title: ClassVar[str] = "HTTP"
    icon: ClassVar[str] = "globe"
    harmless: ClassVar[tuple[str, ...]] = ("rate_limit", "test_path")

    url: Annotated[BaseAddress, Field(examples=["https://api.example.com/v1"])]
    """The base address. Credentials are sent to it and to paths below it, and nowhere else."""
    auth: Annotated[AnyAuth, Field(discriminator="type", title="Authentication")] = NoAuth()
    rate_limit: RateLimit | None = None
    """Steps wait for their turn, which uses none of their attempts."""
    test_path: Annotated[str, Field(max_length=2000, examples=["/me"])] = ""
    """What Test asks for with GET, below the base address."""

    def address(self, url: str) -> str:
        """A URL in full. It may be relative to the base address, and must not lead out of it."""
        url, base = url.strip(), self.url.rstrip("/")
        if not url.lower().startswith(("http://", "https://")):
            url = f"{base}/{url.removeprefix('/')}" if url[:1] not in "?" else self.url + url
        if origin_of(url) == origin_of(base):
            path = urlsplit(url).path
            climbs = any(unquote(part).partition(";")[0] == ".." for part in path.split("/"))
            if f"{path}/".startswith(f"{urlsplit(base).path}/") and not climbs:
                return url
        message = f"The URL is not below the Connection's address, {self.url}."
        raise NetworkError("outside_connection", message)

    async def signed(
        self, lent: OpenConnection[Any], request: Request, rejected: bool = False
    ) -> Request:
        """The request with its full address and the credentials."""
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        request = replace(request, url=self.address(request.url), headers=headers)
        return await self.auth.sign(lent, request, rejected)

    async def test(self, lent: OpenConnection[Any]) -> str:
        request = await self.signed(lent, Request("GET", self.test_path))
        status = (await lent.scope.platform.network.http.exchange(request)).status
        said = f"The server answered with status {status}"
        if status in (401, 403):
            raise NetworkError("http_status", f"{said}: it does not accept these credentials.")
        if 200 <= status < 300:
            return f"{said}."
        if self.test_path or status >= 500:
            raise NetworkError("http_status", f"{said}.")
        return f"{said}, so it can be reached. Set a test path to try the credentials too."
