"""Email addresses as users write them."""

import re

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_LABEL = r"[^\W_](?:[\w-]{0,61}[^\W_])?"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})*")


def is_email(text: str) -> bool:
    """One bare address. `=?` is refused because mail programs decode what follows it."""
    return len(text) <= 254 and "=?" not in text and _ADDRESS.fullmatch(text) is not None
