"""Config fields for steps that take or make files, which travel as references."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, StrictBool, WithJsonSchema
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Hint
from headrace.engine.declarations.file_formats import Layout
from headrace.engine.declarations.file_paths import FilePath

_SIGNED = {"store": str, "path": str, "size": int, "content_type": str, "signature": str}


class FileReference(TypedDict):
    store: str
    path: str
    name: str
    size: int
    content_type: str
    modified_at: str
    signature: str


def is_reference(value: Json) -> bool:
    """Whether it has the shape of a file reference. The signature is not checked."""
    return type(value) is dict and all(type(value.get(k)) is kind for k, kind in _SIGNED.items())


STORE = Hint(fixed=True, names="file store")
TRANSFER_MS = 6 * 3600 * 1000
"""For a step that moves a file of any size. One that stalls fails much sooner."""


def _reference(value: Json) -> Json:
    if not is_reference(value):
        raise ValueError(
            "This must be a file that a step or trigger gave, such as {{ $.trigger }}, not "
            + ("another object" if type(value) is dict else data.describe(value))
        )
    return value


File = Annotated[Json, AfterValidator(_reference), WithJsonSchema({"type": "string"})]


class FromFile(Config):
    file: File | None = None
    """A file that a step or trigger gave. Or else name a store and a path."""
    store: Annotated[str | None, STORE] = None
    """The File Store that holds it."""
    path: FilePath | None = None
    """Its path in that store."""


class ToFile(Config):
    store: Annotated[str, STORE]
    """The File Store to put it in."""
    path: FilePath
    """Its path there, such as reports/orders.csv."""
    overwrite: StrictBool = False
    """Whether it may replace a file that is already there."""


class ToTable(Layout, ToFile):
    pass


def check_source(raw: dict[str, Json]) -> Iterator[tuple[str, str]]:
    given = [key for key in FromFile.model_fields if raw.get(key) is not None]
    if given not in (["file"], ["store", "path"]):
        yield "file", "Give either 'file', or 'store' and 'path'."
