"""What a Variable may be called, and the hosts that a secret may be tied to."""

import re

from headrace.base.errors import Invalid

NAME = r"[^\W\d][\w-]{0,62}"
_HOST = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*")


def is_name(text: str) -> bool:
    return re.fullmatch(NAME, text) is not None


def checked_variable_name(text: str) -> str:
    if not is_name(text):
        rule = "use up to 63 letters, digits, - and _, and begin with a letter"
        raise Invalid(f"{text[:80]!r} cannot name a Variable: {rule}.", "invalid_name")
    return text


def checked_host(text: str) -> str:
    host = text.strip().lower().removesuffix(".")
    if len(host) > 253 or not _HOST.fullmatch(host):
        raise ValueError("Write a host alone, such as api.example.com or *.example.com")
    return host


def host_matches(host: str, hosts: list[str]) -> bool:
    host = host.removesuffix(".")
    return any(host.endswith(each[1:]) if each[0] == "*" else host == each for each in hosts)
