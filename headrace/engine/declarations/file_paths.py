"""Paths within a store, and patterns for them. A path can never lead out of its store."""

import mimetypes
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator

from headrace.base.errors import Invalid
from headrace.engine.declarations.fields import Text

_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".jsonl": "application/jsonl",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
    ".gz": "application/gzip",
    ".md": "text/markdown",
    ".webp": "image/webp",
}
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _path(path: str) -> str:
    parts = path.split("/")
    if _FORBIDDEN.search(path):
        raise ValueError("A path cannot hold a backslash or a control character")
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError("A path is names with / between them, none of them empty, '.' or '..'")
    if len(path.encode()) > 900 or any(len(part.encode()) > 255 for part in parts):
        raise ValueError("A path is at most 900 bytes, and a name in it 255")
    return path


def _folder(path: str) -> str:
    return path and _path(path.removesuffix("/")) + "/"


FilePath = Annotated[Text, AfterValidator(_path)]
FolderPath = Annotated[Text, AfterValidator(_folder)]
"""Empty, or ends with a slash."""


def checked_path(path: str) -> str:
    try:
        return _path(path)
    except ValueError as fault:
        raise Invalid(f"{fault}: {path[:200]!r}.", "invalid_path") from None


def checked_folder(path: str) -> str:
    return path and checked_path(path.removesuffix("/")) + "/"


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def safe_name(given: str) -> str:
    """Make an untrusted file name safe to use as the last part of a path."""
    name = _FORBIDDEN.sub("_", name_of(given.replace("\\", "/")))
    return name.encode()[-200:].decode(errors="ignore").strip(". ") or "file"


def content_type_of(path: str) -> str:
    return _TYPES.get(f".{path.rpartition('.')[2].lower()}", "application/octet-stream")


@dataclass(frozen=True, slots=True)
class Glob:
    folder: str
    """All matches are in it, or below."""
    deep: bool
    _rest: Any

    @staticmethod
    def of(pattern: str) -> "Glob":
        import re2

        folder = re.sub("[^/]*$", "", re.split(r"[*?]", pattern)[0])
        rest = pattern.removeprefix(folder)
        pieces = re.split(r"(\*\*/|\*\*|\*|\?)", rest)
        compiled = re2.compile("(?i)" + "".join(_WILDCARDS.get(p) or re2.escape(p) for p in pieces))
        return Glob(folder, "/" in rest or "**" in rest, compiled)

    def matches(self, path: str) -> bool:
        return self._rest.fullmatch(path.removeprefix(self.folder)) is not None
