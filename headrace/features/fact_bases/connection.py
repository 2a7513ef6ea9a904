import ssl
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from headrace.engine.sdk import (
    ConnectionSettings,
    OpenConnection,
    Secret,
    SettingsModel,
)

if TYPE_CHECKING:
    from headrace.features.fact_bases.sessions import Login


def _check_url(url: str) -> str:
    parts = urlsplit(url := url.strip())
    host = parts.hostname or "/"
    if (
        parts.scheme not in ("postgres", "postgresql")
        or any(sign in host for sign in "/%,")
        or any(sign in url for sign in "@?#")
        or not unquote(parts.path[1:]).isprintable()
        or not parts.path[1:]
        or parts.port == 0
    ):
        raise ValueError("Write postgresql://host:5432/database, with no login and no options")
    return url


class _HostnameContext(ssl.SSLContext):
    """Checks the certificate against the name, although the driver is given only an address."""

    host: str

    def wrap_bio(self, incoming: Any, outgoing: Any, *_: Any, **__: Any) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_hostname=self.host)


class Password(SettingsModel):
    type: Literal["basic"] = "basic"
    username: Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
    password: Secret


class Postgres(ConnectionSettings):
    """A PostgreSQL database of your own, for Run query and Upsert rows."""

    kind: ClassVar[str] = "postgres"
    title: ClassVar[str] = "PostgreSQL"
    icon: ClassVar[str] = "database"

    url: Annotated[
        str,
        Field(max_length=500, examples=["postgresql://db.example.com:5432/shop"]),
        AfterValidator(_check_url),
    ]
    """The host, port and database."""
    auth: Annotated[Password, Field(title="Login")]
    tls: Annotated[Literal["verify", "unverified", "off"] | None, Field(title="TLS")] = None
    """Unless you choose, the certificate is verified; a loopback address uses no TLS."""
    certificate: Annotated[
        str, Field(max_length=500_000, json_schema_extra={"x-widget": "multiline"})
    ] = ""
    """The authority to trust, as PEM, if the server's is not a public one."""

    def login(self, opened: OpenConnection[Any]) -> "Login":
        from headrace.features.fact_bases.sessions import Login

        return Login((opened.id, opened.sealed), partial(self._connect, opened))

    def _context(self, host: str) -> ssl.SSLContext:
        context = _HostnameContext(ssl.PROTOCOL_TLS_CLIENT)
        context.host = host
        if self.tls == "unverified":
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self.certificate:
            context.load_verify_locations(
                cadata=self.certificate.encode("ascii", "ignore").decode()
            )
        else:
            context.load_default_certs()
        return context

    async def _connect(self, opened: OpenConnection[Any], **options: Any) -> Any:
        import asyncpg

        parts = urlsplit(self.url)
        host, port = str(parts.hostname), parts.port or 5432
        addresses = await opened.scope.network.guard.resolve(host, port)
        plain = self.tls == "off" or (not self.tls and all(a.is_loopback for a in addresses))
        return await asyncpg.connect(
            host=list(map(str, addresses)),
            port=port,
            database=unquote(parts.path[1:]),
            user=self.auth.username,
            password=self.auth.password.get_secret_value(),
            ssl=False if plain else self._context(host),
            **options,
        )

    async def test(self, opened: OpenConnection[Any]) -> str:
        from headrace.features.fact_bases.sessions import Sessions

        sessions = opened.scope.platform.service(Sessions)
        async with sessions.transaction(self.login(opened), False, 10) as connection:
            return f"Signed in to PostgreSQL {connection.get_server_version().major}."
