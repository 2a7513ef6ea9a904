"""How a file travels through a flow. A reference is signed for one version of one file of one
store, so it cannot be forged, changed, or used in another Solution."""

import hmac

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.times import iso
from headrace.engine.files.paths import content_type_of, name_of
from headrace.engine.files.shelf import Stat
from headrace.tenants.cipher import Cipher

_SIGNED = {"store": str, "path": str, "size": int, "content_type": str, "signature": str}


class Reference(TypedDict):
    store: str
    path: str
    name: str
    size: int
    content_type: str
    modified_at: str
    signature: str


def is_reference(value: Json) -> bool:
    """By its shape alone."""
    return type(value) is dict and all(type(value.get(k)) is kind for k, kind in _SIGNED.items())


def _signature(cipher: Cipher, store_id: str, file: Json, version: str) -> str:
    facts = data.encode([store_id, file["path"], file["size"], file["content_type"], version])
    return f"{version}.{cipher.sign(f'file {facts.decode()}')}"


def reference_to(cipher: Cipher, store_id: str, slug: str, found: Stat) -> Reference:
    file = Reference(
        store=slug,
        path=found.path,
        name=name_of(found.path),
        size=found.size,
        content_type=content_type_of(found.path),
        modified_at=iso(found.modified),
        signature="",
    )
    file["signature"] = _signature(cipher, store_id, file, found.version)
    return file


def version_in(cipher: Cipher, store_id: str, file: Json) -> str:
    """The version that a genuine reference stands for."""
    version: str = file["signature"].partition(".")[0]
    expected = _signature(cipher, store_id, file, version)
    if not hmac.compare_digest(expected.encode(), file["signature"].encode()):
        message = "The file reference was not made in this Solution, or has been changed."
        raise Invalid(message, "boundary")
    return version
