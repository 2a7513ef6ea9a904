"""File formats, and the config fields that describe a file's layout."""

import codecs
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field, StrictBool

from headrace.base.errors import Invalid
from headrace.engine.declarations.fields import WHOLE, Config, Text

Format: TypeAlias = Literal["text", "json", "jsonl", "csv", "xlsx", "xml", "yaml"]
TABLES: tuple[Format, ...] = ("csv", "xlsx", "jsonl")
"""Read and written row by row, so they can be of any size."""

_EXTENSIONS: dict[Format, str] = {
    "text": ".txt .text .md .log .html .htm",
    "json": ".json",
    "jsonl": ".jsonl .ndjson",
    "csv": ".csv .tsv",
    "xlsx": ".xlsx .xlsm .xls",
    "xml": ".xml",
    "yaml": ".yaml .yml",
}
_ENCODINGS = ("utf-8", "utf-16", "utf-32", "cp", "iso8859", "mac-", "ascii", "koi8")
_EAST_ASIAN = ("shift_jis", "euc_", "gb", "big5")


class BadFile(Invalid):
    code = "invalid_file"


def format_of(name: str, given: Format | None = None) -> Format:
    if given:
        return given
    suffix = PurePosixPath(name).suffix.lower()
    for format, extensions in _EXTENSIONS.items():
        if suffix in extensions.split():
            return format
    message = f"The name {name!r} does not tell its format. Set 'format' to one of: "
    raise Invalid(f"{message}{', '.join(_EXTENSIONS)}.", "unknown_format")


def _encoding(name: str) -> str:
    try:
        known = codecs.lookup(name).name
    except (LookupError, ValueError):
        known = ""
    if not known.startswith(_ENCODINGS + _EAST_ASIAN):
        raise ValueError("Name a text encoding, such as utf-8, windows-1252 or utf-16")
    return known


def _delimiter(text: str) -> str:
    sign = "\t" if text in ("tab", "\\t") else text
    if len(sign) != 1 or sign.isalnum() or sign in "\"'\r\n\0":
        raise ValueError("A delimiter is one sign, such as ; or the word tab")
    return sign


class Layout(Config):
    format: Format | None = None
    """Without it, the file's extension decides."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """For text that is not UTF-8, such as windows-1252."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """What separates the cells of a CSV file."""
    sheet: Text | None = None
    """The name of an xlsx file's sheet."""
    columns: list[Text] | None = None
    """Reading: the names for a table that has no header. Writing: the columns, in order."""


class Reading(Layout):
    skip_rows: Annotated[int, Field(ge=0, le=1000), WHOLE] = 0
    """How many rows stand above a table's header."""
    skip_last: Annotated[int, Field(ge=0, le=10), WHOLE] | None = None
    """How many rows at a table's end are left out. Until it is set, a row of totals is refused."""
    short_rows: StrictBool = False
    """Whether a CSV row may have fewer cells than the header. The rest are then empty."""
    lists: list[str] = Field(default_factory=list)
    """The XML elements that give a list even when there is only one."""
