"""One module for each kind of Connection. `headrace check` imports them: keep them light.

How a kind of Connection is declared. Its API body, form and Test derive from this.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from headrace.base.data import Json
from headrace.base.discovery import import_all
from headrace.base.scrubbing import LIMIT, Scrubber, can_mask
from headrace.base.times import parse_duration

if TYPE_CHECKING:
    from headrace.tenants.scope import Scope


def _maskable(secret: SecretStr) -> SecretStr:
    if not can_mask(secret.get_secret_value()):
        raise ValueError(f"A credential has {LIMIT}")
    return secret


Secret = Annotated[SecretStr, Field(min_length=1), AfterValidator(_maskable)]
"""A credential: encrypted, never shown again, and masked in what a step gives."""


def _one_line(secret: SecretStr) -> SecretStr:
    if not (text := secret.get_secret_value().strip()) or not text.isprintable():
        raise ValueError("This must be one line of text")
    return SecretStr(text)


SecretLine = Annotated[Secret, AfterValidator(_one_line)]
"""For a token or key, which goes into a header."""
SecretText = Annotated[Secret, Field(json_schema_extra={"x-widget": "multiline"})]
"""For a private key."""


class SettingsModel(BaseModel):
    """A field's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, defer_build=True, hide_input_in_errors=True
    )

    def credentials(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """The place and value of each Secret, however deep."""
        for name, value in self:
            if isinstance(value, SecretStr):
                yield (name,), value.get_secret_value()
            elif isinstance(value, SettingsModel):
                yield from (((name, *place), secret) for place, secret in value.credentials())

    def public(self) -> dict[str, Json]:
        """Without its credentials."""
        plain = self.model_dump(mode="json", exclude_none=True)
        return {
            name: value.public() if isinstance(value, SettingsModel) else plain[name]
            for name, value in self
            if name in plain and not isinstance(value, SecretStr)
        }


def _duration(value: Json) -> Json:
    if not 0 < parse_duration(value) <= 31 * 86400:
        raise ValueError("This must be above 0 and at most 31d")
    return value if type(value) in (str, int) else str(value)


class RateLimit(SettingsModel):
    calls: Annotated[int, Field(ge=1, le=100_000)]
    """The most that are made in any stretch of this length, by all flows together."""
    per: Annotated[
        str | int, BeforeValidator(_duration), Field(json_schema_extra={"x-widget": "duration"})
    ]
    """The stretch of time."""


class ConnectionSettings(SettingsModel):
    """Extend it in a module of `kinds`, with a `kind`. The docstring says what the kind is for."""

    kind: ClassVar[str]
    title: ClassVar[str]
    icon: ClassVar[str]
    harmless: ClassVar[tuple[str, ...]] = ("rate_limit",)
    """The settings that have no say in where credentials go. After a change to any other, the
    credentials must be given again."""

    url: str

    def __init_subclass__(cls, **more: Any) -> None:
        super().__init_subclass__(**more)
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    async def test(self, lent: "OpenConnection[Any]") -> str:
        """Sign in and change nothing. Says what it found, or raises a NetworkError or Refusal."""
        raise NotImplementedError


S = TypeVar("S", bound=ConnectionSettings, covariant=True)
_KINDS: dict[str, type[ConnectionSettings]] = {}


@dataclass
class OpenConnection(Generic[S]):
    """A Connection with its credentials open, for one step or one Test."""

    scope: "Scope"
    id: str
    slug: str
    settings: S
    scrubber: Scrubber
    """Knows its credentials. Add any that is made from them."""
    sealed: bytes
    """Its credentials as stored. They change whenever its address or login does."""
    token: bytes | None
    """The sealed OAuth 2 token, as last seen."""


@cache
def connection_kinds() -> dict[str, type[ConnectionSettings]]:
    import_all("connection")
    return dict(sorted(_KINDS.items()))
