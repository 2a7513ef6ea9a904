"""How a file travels through a flow. A reference is signed for one version of one file of one
store, so it cannot be forged, changed, or used in another Solution.
"""

import hmac

from headrace.base import data
from headrace.base.cipher import Cipher
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.times import iso
from headrace.engine.declarations.file_paths import content_type_of, name_of
from headrace.engine.declarations.files import FileReference
from headrace.features.files.backend import Stat


def _signature(cipher: Cipher, store_id: str, file: Json, version: str) -> str:
    facts = data.encode([store_id, file["path"], file["size"], file["content_type"], version])
    return f"{version}.{cipher.sign(f'file {facts.decode()}')}"


def reference_to(cipher: Cipher, store_id: str, slug: str, found: Stat) -> FileReference:
    file = FileReference(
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
