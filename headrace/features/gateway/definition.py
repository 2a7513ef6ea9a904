"""The settings of a gateway endpoint."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from headrace.base import data
from headrace.engine.declarations.fields import Config
from headrace.engine.triggers.webhook import Rate, RateLimit
from headrace.features.identities.fields import Tags

Method: TypeAlias = Literal["POST", "GET", "PUT", "PATCH", "DELETE"]

_PART = r"\{[A-Za-z_][A-Za-z0-9_]*\}|[A-Za-z0-9_~-][A-Za-z0-9_.~-]*"
_ORIGIN = re.compile(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


def _path(text: str) -> str:
    parts = text.strip().strip("/").split("/") if text.strip().strip("/") else []
    if not all(re.fullmatch(_PART, part) for part in parts):
        raise ValueError("Write a path as /{order_id}/items: words and {parameters} between /")
    if any(part[0] == "{" and parts.count(part) > 1 for part in parts):
        raise ValueError("Two parameters have the same name")
    return "".join(f"/{part}" for part in parts)


def _origin(text: str) -> str:
    """Normalize an origin to the form that a browser sends."""
    origin = text.strip().lower().removesuffix("/")
    if origin != "*" and not _ORIGIN.fullmatch(origin):
        raise ValueError("Write an origin as https://app.example.com, with no path; or * for any")
    return origin.removesuffix(":443" if origin.startswith("https") else ":80")


class Definition(Config):
    flow: str
    """The flow that a call starts."""
    description: Annotated[str, StringConstraints(max_length=2000)] = ""
    method: Method = "POST"
    """With GET, the query is the payload."""
    path: Annotated[str, StringConstraints(max_length=300), AfterValidator(_path)] = ""
    """Follows the endpoint's slug. The flow reads a {parameter} in `$.request.params`."""
    cors_origins: list[Annotated[str, AfterValidator(_origin)]] = Field([], max_length=100)
    """The sites whose pages may call it."""
    rate_limit: Rate = Field(default_factory=RateLimit)
    """For all callers together. A plain number is calls a minute."""
    identity: str | None = None
    """An Identity whose signed-in members may call it."""
    tags: Tags = Field([])
    """The access tags that they need, all of them. A LaunchPad's key alone has none."""

    @model_validator(mode="after")
    def _tags_have_an_identity(self) -> Self:
        if self.tags and not self.identity:
            raise ValueError("Tags belong to an Identity's members, so choose an Identity")
        return self

    @classmethod
    def stored(cls, encoded: bytes) -> "Definition":
        return cls.model_validate(data.decode(encoded))

    @cached_property
    def parts(self) -> list[str]:
        return self.path.split("/")[1:]

    @property
    def parameters(self) -> list[str]:
        return [part[1:-1] for part in self.parts if part[0] == "{"]

    def match(self, given: list[str]) -> dict[str, str] | None:
        """Return the path parameters, or None if the path is not this endpoint's."""
        if len(given) != len(self.parts):
            return None
        params = {}
        for part, value in zip(self.parts, given, strict=True):
            if part[0] == "{" and value:
                params[part[1:-1]] = value
            elif part != value:
                return None
        return params

    def allows(self, origin: str) -> bool:
        return origin in self.cors_origins or "*" in self.cors_origins
