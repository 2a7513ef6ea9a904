"""Reads the files and the server, and finds which side changed since they last agreed."""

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
from headrace.engine.flows.source import read_document
from headrace.features.promotion.api_client import Client, connect
from headrace.features.promotion.files import replace_file
from headrace.features.promotion.kinds import FACT_BASES, FLOWS, KINDS, QUERIES, Kind, Raw

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Side:
    kind: Kind
    definition: Raw
    meaning: Raw


@dataclass(frozen=True)
class Ours(Side):
    file: Path
    raw: bytes


@dataclass(frozen=True)
class Theirs(Side):
    item: Raw
    """As the API gives it."""


def _files(folder: Path, kind: Kind) -> list[Path]:
    """A name with a further dot, such as `orders.late.case.yaml`, is not a definition's."""
    found = folder.glob(f"{kind.folder}/*")
    return sorted(f for f in found if f.suffix in _SUFFIXES and "." not in f.stem and f.is_file())


def read_files(folder: Path) -> dict[str, Ours]:
    """By path. One refusal names every file that cannot be used."""
    found: dict[str, Ours] = {}
    faults = []
    for kind in KINDS:
        for file in _files(folder, kind):
            path = file.relative_to(folder).with_suffix("").as_posix()
            try:
                kind.check_name(file.stem)
                if path in found:
                    raise Invalid(f"{found[path].file.name} defines the same thing.")
                definition = read_document(raw := file.read_bytes())
                found[path] = Ours(kind, definition, kind.meaning(definition), file, raw)
            except Refusal as refusal:
                faults.append(f"{file}: {refusal.message}")
    if faults:
        raise Invalid("\n".join(["Nothing was changed, because of these files.", *faults]))
    return found


def theirs(kind: Kind, item: Raw) -> Theirs:
    definition = kind.written(item)
    return Theirs(kind, definition, kind.meaning(definition), item)


def read_server(client: Client) -> dict[str, Theirs]:
    return {path: theirs(kind, item) for kind in KINDS for path, item in _items(client, kind)}


def _items(client: Client, kind: Kind) -> Iterator[tuple[str, Raw]]:
    folders = [kind.folder]
    if kind is QUERIES:
        folders = [f"{base}/queries" for base, _ in _items(client, FACT_BASES)]
    for folder in folders:
        for item in client.every(f"{client.s}/{folder}"):
            kind.check_name(item["slug"])
            path = f"{folder}/{item['slug']}"
            if kind is FLOWS:
                got = client.send("GET", f"{client.s}/{path}")
                revision = int(got.headers["etag"].removeprefix("W/").strip('"'))
                if revision != item["revision"]:
                    item["edited_by"] = "someone"
                item |= {"draft": data.decode(got.content), "revision": revision}
            yield path, item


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
