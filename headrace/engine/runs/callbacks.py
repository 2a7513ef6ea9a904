"""Callback URLs. Each is signed for one run and one key, so none needs to be stored."""

from typing import TYPE_CHECKING

from headrace.base.names import digest

if TYPE_CHECKING:
    from headrace.tenants.platform import Platform


def _tag(key: str) -> str:
    return digest(key).hex()[:24]


def signal_for(tag: str) -> str:
    return f"callback:{tag}"


def signal_of(key: str) -> str:
    return signal_for(_tag(key))


def signature(platform: "Platform", run_id: str, tag: str) -> str:
    return platform.cipher.sign(f"callback/{run_id}/{tag}")


def address(platform: "Platform", run_id: str, key: str) -> str:
    tag = _tag(key.strip())
    return f"{platform.base_url}/callbacks/{run_id}/{tag}/{signature(platform, run_id, tag)}"
