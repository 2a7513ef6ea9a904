"""Email addresses as users write them."""

import re

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_LABEL = r"[^\W_](?:[\w-]{0,61}[^\W_])?"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})*")
_GAP = re.compile(r"[ \x00-\x1f\x7f-\x9f\u2028\u2029]+")


def is_email(text: str) -> bool:
    """One bare address. `=?` is refused because mail programs decode what follows it."""
    return len(text) <= 254 and "=?" not in text and _ADDRESS.fullmatch(text) is not None


def split_mailbox(text: str) -> tuple[str, str]:
    """Split `Name <address>` or a bare address into name and address, or raise ValueError."""
    text = text.strip(" ")
    named = re.fullmatch(r"([^<>@]{0,200})<([^<>]*)>", text) if len(text) < 500 else None
    name, address = (named[1].strip(' "'), named[2]) if named else ("", text)
    if not is_email(address) or one_line(name) != " ".join(filter(None, name.split(" "))):
        hint = " Write several as a list" if text.count("@") > 1 else ""
        raise ValueError(f"{text[:80]!r} is not an email address.{hint}".removesuffix("."))
    return name, address


def one_line(text: str) -> str:
    """Replace each run of spaces, line breaks and control characters with one space."""
    return _GAP.sub(" ", text).strip()
