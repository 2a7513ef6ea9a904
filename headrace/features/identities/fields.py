"""Field types, inputs and outputs that the steps and the API share."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from headrace.base.emails import one_line
from headrace.engine.declarations.fields import Config, Hint, Text
from headrace.engine.declarations.recipients import LISTED, Address

_TAG = re.compile(r"[^\s,\x00-\x1f\x7f]+( [^\s,\x00-\x1f\x7f]+)*")
_DOMAIN = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _tag(text: str) -> str:
    if len(tag := text.strip()) > 100 or not _TAG.fullmatch(tag):
        raise ValueError("A tag is one line of 1 to 100 characters, with no comma")
    return tag


def split_tags(typed: str) -> list[str]:
    return [tag for tag in typed.split(",") if tag.strip()]


def normalize_domain(text: str) -> str:
    """Return the domain in lower-case ASCII, or raise ValueError."""
    import idna

    try:
        name = idna.encode(text.strip()[:300].removeprefix("@").removesuffix("."), uts46=True)
    except UnicodeError:
        name = b""
    if len(name) > 240 or not _DOMAIN.fullmatch(name.decode()):
        raise ValueError(f"{text[:80]!r} is not a domain such as example.com")
    return name.decode()


def _return_url(text: str) -> str:
    parts = urlsplit(url := text.strip())
    private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    if not (private and parts.hostname and re.fullmatch(r"[\w:/?&=%.~+\[\]-]+", url, re.ASCII)):
        raise ValueError("Write it as https://app.example.com/signed-in, with no #")
    return url


Tags = Annotated[
    list[Annotated[Text, AfterValidator(_tag)]],
    Field(max_length=200),
    AfterValidator(lambda tags: sorted(set(tags))),
    LISTED,
]
Name = Annotated[Text, Field(max_length=200), AfterValidator(one_line)]
Domain = Annotated[str, AfterValidator(normalize_domain)]
IdentitySlug = Annotated[str, Hint(fixed=True, names="identity")]


class Provider(Config):
    issuer: Annotated[str, Field(min_length=1, max_length=500)]
    """The address under which `/.well-known/openid-configuration` is."""
    client_id: Annotated[str, Field(min_length=1, max_length=500)]
    client_secret: Annotated[str, Field(min_length=1, max_length=2000)] | None = None
    """Never shown again. If left out it is kept, unless the issuer has changed."""


class IdentityFields(Config):
    name: Name = ""
    """What end users see when they sign in. By default, the slug in words."""
    sign_in_flow: str | None = None
    """An enabled flow that runs at each sign-in. If it fails, the sign-in gets no tags."""
    email_links: StrictBool = True
    """Whether members may sign in by a link that is emailed to them."""
    oidc: Provider | None = None
    return_urls: list[Annotated[str, Field(max_length=1000), AfterValidator(_return_url)]] = Field(
        [], max_length=100
    )
    """The pages of your own apps that a sign-in may be handed to."""


class MemberFields(Config):
    email: Address
    """Names the member."""
    name: Name | None = None
    """If left out, it stays as it is."""
    tags: Tags | None = None
    """Replace the member's tags. If left out, they stay as they are."""
    invite: StrictBool = True
    """Whether a new member is emailed the address of the sign-in page."""


class Member(TypedDict):
    id: str
    email: str
    name: str
    tags: list[str]
    created_at: str
    signed_in_at: str | None


class Provisioned(TypedDict):
    member: Member
    created: bool
    invited: bool


class DnsRecord(TypedDict):
    name: str
    type: str
    value: str


class DomainStatus(TypedDict):
    domain: str
    verified: bool
    record: DnsRecord
