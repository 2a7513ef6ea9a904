"""Slugs, ids and tokens, and suggestions for a mistyped name."""

import difflib
import hashlib
import heapq
import os
import re
import time
import unicodedata
from collections.abc import Iterable
from itertools import islice

from headrace.base.errors import Invalid

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
AGENT = "agent:"
"""Begins the slug of the flow that an Agent is compiled to. No other slug has a colon."""


def is_slug(text: str) -> bool:
    return _SLUG.fullmatch(text) is not None


def checked_slug(text: str) -> str:
    if not is_slug(text):
        raise Invalid(
            f"{text[:80]!r} cannot be a slug: use up to 63 lower-case letters, digits, - and _.",
            "invalid_slug",
        )
    return text


def plural_path(kind: str) -> str:
    """A kind of resource as it is written in addresses: `file-stores`, `identities`."""
    return re.sub("y$", "ie", kind.replace(" ", "-")) + "s"


def flow_subpath(slug: str) -> str:
    """Where the pages of a run's flow are in its Solution: `flows/sync` or `agents/support`."""
    return f"agents/{slug.removeprefix(AGENT)}" if slug.startswith(AGENT) else f"flows/{slug}"


def checked_name(text: str) -> str:
    name = text.strip()
    if not 0 < len(name) <= 200 or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise Invalid("A name is one line of 1 to 200 characters.", "invalid_name")
    return name


def in_words(name: str) -> str:
    """`cost_centre` as `Cost centre`."""
    words = re.sub(r"[_-]+", " ", name).strip()
    return words[:1].upper() + words[1:]


def free_slug(name: str, taken: Iterable[str], fallback: str) -> str:
    """A slug made from a name, numbered if it is taken."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain))[:50].rstrip("-") or fallback
    used, slug, number = set(taken), stem, 1
    while slug in used:
        number += 1
        slug = f"{stem}-{number}"
    return slug


def new_id() -> str:
    """A version 7 UUID: ids sort by the time they were made."""
    millis, nanos = divmod(time.time_ns(), 1_000_000)
    when, random = f"{millis:012x}", os.urandom(8).hex()
    return f"{when[:8]}-{when[8:]}-7{nanos // 245:03x}-8{random[:3]}-{random[4:]}"


def time_of(uuid: str) -> float:
    return int(uuid[:8] + uuid[9:13], 16) / 1000


def first_id_at(seconds: float) -> str:
    """Return a bound that sorts after exactly the ids made before this time."""
    when = f"{max(0, round(seconds * 1000)):012x}"
    return f"{when[:8]}-{when[8:]}-0000-0000-000000000000"


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def nearest(name: str, known: Iterable[str]) -> str | None:
    folded = {each[:100].casefold(): each for each in islice(known, 1000)}
    wanted = name[:100].casefold()
    letters = set(wanted)
    # difflib is slow among many names that are alike, so it gets those with the most in common.
    likely = heapq.nsmallest(
        50, folded, key=lambda each: len(letters ^ set(each)) + abs(len(each) - len(wanted))
    )
    close = difflib.get_close_matches(wanted, likely, n=1)
    return folded[close[0]] if close else None


def suggest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" to append to a message, or an empty string."""
    close = nearest(name, known)
    return f" Did you mean '{close}'?" if close else ""
