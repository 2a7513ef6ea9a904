"""Which side has changed, judged by what both held when they last agreed."""

import difflib
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from headrace.base import data
from headrace.base.errors import Invalid, Refusal
from headrace.base.yaml.writer import write_yaml
from headrace.features.promotion.api_client import Client, connect
from headrace.features.promotion.file_edits import replace_file
from headrace.features.promotion.kinds import FLOWS, Raw
from headrace.features.promotion.sides import Ours, Side, Theirs, read_files, read_server

Changed: TypeAlias = Literal["neither", "file", "server", "both", "unknown"]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _mark(side: Side | None) -> str | None:
    """The order of keys matters only in a flow."""
    if side is None:
        return None
    return _digest(data.encode(side.meaning if side.kind is FLOWS else _ordered(side.meaning)))


def _ordered(meaning: Raw) -> Raw:
    return {k: _ordered(v) if type(v) is dict else v for k, v in sorted(meaning.items())}


def difference(old: Side | None, new: Side) -> list[str]:
    """As a unified diff of the two, each written afresh."""
    if old is None:
        return []
    was, now = (write_yaml(side.meaning).splitlines() for side in (old, new))
    return [f"    {line}" for line in difflib.unified_diff(was, now, n=2, lineterm="")][2:]


@dataclass
class Comparison:
    """A folder beside a Solution. Each dict is by path."""

    folder: Path
    client: Client
    actor: str
    ours: dict[str, Ours]
    theirs: dict[str, Theirs]
    agreed: dict[str, list[str | None]]

    def _marks(self, path: str) -> list[str | None]:
        return [_mark(self.ours.get(path)), _mark(self.theirs.get(path))]

    def agree(self, path: str) -> None:
        self.agreed[path] = self._marks(path)

    def changed(self, path: str) -> Changed:
        ours, theirs = now = self._marks(path)
        if ours == theirs or now == self.agreed.get(path):
            return "neither"
        if path not in self.agreed:
            return "file" if theirs is None else "server" if ours is None else "unknown"
        our_old, their_old = self.agreed[path]
        return "server" if ours == our_old else "file" if theirs == their_old else "both"

    def editor(self, path: str) -> str:
        return str(self.theirs[path].item.get("edited_by") or "someone")


@contextmanager
def compared(folder: Path, solution: str, dry_run: bool) -> Iterator[Comparison]:
    """What is agreed is kept in the folder, for each Solution apart, and out of Git."""
    with connect(solution) as client:
        ours, caller = read_files(folder), client.call("GET", "/caller")
        target = _digest(f"{client.url} {caller['tenant']} {solution}".encode())
        record = folder / ".headrace" / f"{target}.json"
        before, theirs = _read_record(record), read_server(client)
        agreed = {path: before[path] for path in before if path in ours or path in theirs}
        both = Comparison(folder, client, caller["actor"], ours, theirs, agreed)
        for path in ours:
            if both.changed(path) == "neither":
                both.agree(path)
        try:
            yield both
        finally:
            if agreed != before and not dry_run:
                replace_file(record.with_name(".gitignore"), b"*\n")
                replace_file(record, data.encode(agreed))


def _read_record(record: Path) -> Raw:
    try:
        return dict(data.parse(record.read_bytes())) if record.exists() else {}
    except Refusal:
        raise Invalid(f"{record} is damaged. Delete it, and try again.") from None
