"""How each kind of sender signs a webhook delivery, and how it names one."""

import base64
import hmac
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

TOLERANCE = 300
"""Seconds by which a signed timestamp may differ from the clock."""

Headers: TypeAlias = dict[str, str]
Verify: TypeAlias = Callable[[bytes, Headers, bytes, float], bool]
"""From the secret, the headers, the exact body and the time."""


def _same(expected: bytes, given: str) -> bool:
    return hmac.compare_digest(expected, given.encode("latin-1"))


def _hex(key: bytes, signed: bytes) -> bytes:
    return hmac.digest(key, signed, "sha256").hex().encode()


def _base64(key: bytes, signed: bytes) -> bytes:
    return base64.b64encode(hmac.digest(key, signed, "sha256"))


def _is_recent(stamp: str, now: float) -> bool:
    is_time = stamp.isascii() and stamp.isdigit() and len(stamp) < 13
    return is_time and abs(now - int(stamp)) <= TOLERANCE


def _hex_in(header: str) -> Verify:
    def verify(secret: bytes, headers: Headers, body: bytes, now: float) -> bool:
        return _same(b"sha256=" + _hex(secret, body), headers.get(header, "").lower())

    return verify


def _stripe(secret: bytes, headers: Headers, body: bytes, now: float) -> bool:
    pairs = [each.strip().partition("=") for each in headers.get("stripe-signature", "").split(",")]
    stamp = next((value for name, _, value in pairs if name == "t"), "")
    if not _is_recent(stamp, now):
        return False
    expected = _hex(secret, f"{stamp}.".encode() + body)
    return any(_same(expected, value) for name, _, value in pairs if name == "v1")


def _shopify(secret: bytes, headers: Headers, body: bytes, now: float) -> bool:
    return _same(_base64(secret, body), headers.get("x-shopify-hmac-sha256", ""))


def _slack(secret: bytes, headers: Headers, body: bytes, now: float) -> bool:
    stamp, given = headers.get("x-slack-request-timestamp", ""), headers.get("x-slack-signature")
    return _is_recent(stamp, now) and _same(
        b"v0=" + _hex(secret, f"v0:{stamp}:".encode() + body), given or ""
    )


def standard_key(secret: bytes) -> bytes:
    """Empty unless the secret is base64, with or without `whsec_` and padding."""
    text = secret.removeprefix(b"whsec_").rstrip(b"=")
    try:
        return base64.b64decode(text + b"=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""


def _standard(secret: bytes, headers: Headers, body: bytes, now: float) -> bool:
    name, stamp = headers.get("webhook-id"), headers.get("webhook-timestamp", "")
    if not ((key := standard_key(secret)) and name and _is_recent(stamp, now)):
        return False
    expected = b"v1," + _base64(key, f"{name}.{stamp}.".encode("latin-1") + body)
    return any(_same(expected, given) for given in headers.get("webhook-signature", "").split())


@dataclass(frozen=True, slots=True)
class Scheme:
    verify: Verify
    rule: str = ""
    """What a refused sender is told."""
    id_header: str = ""
    id_field: str = ""
    """Where the delivery's id is, if not in a header: a key of the payload."""
    foreign: bool = True
    """Whether it is another product's, which also decides what the body is."""


_RECENT = f"The timestamp must be within {TOLERANCE // 60} minutes of now."

SCHEMES = {
    "headrace": Scheme(
        _hex_in("x-flow-signature"),
        "X-Flow-Signature must be 'sha256=' and the hex HMAC-SHA256 of the exact body under the "
        "signing secret.",
        foreign=False,
    ),
    "github": Scheme(
        _hex_in("x-hub-signature-256"),
        "X-Hub-Signature-256 must be made with this flow's secret.",
        id_header="x-github-delivery",
    ),
    "stripe": Scheme(
        _stripe,
        f"Stripe-Signature must be made with the secret that this flow was given. {_RECENT}",
        id_field="id",
    ),
    "shopify": Scheme(
        _shopify,
        "X-Shopify-Hmac-Sha256 must be made with the secret that this flow was given.",
        id_header="x-shopify-webhook-id",
    ),
    "slack": Scheme(
        _slack,
        f"X-Slack-Signature must be made with the secret that this flow was given. {_RECENT}",
        id_field="event_id",
    ),
    "standard": Scheme(
        _standard,
        "webhook-signature must sign webhook-id, webhook-timestamp and the body with this flow's "
        f"secret, which is 'whsec_' and base64. {_RECENT}",
        id_header="webhook-id",
    ),
    "none": Scheme(lambda secret, headers, body, now: True, foreign=False),
}
