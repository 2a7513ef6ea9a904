"""Reads the two sides: the files, and the server."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from headrace.base import data
from headrace.base.errors import Invalid, Refusal
from headrace.engine.flows.source import read_document
from headrace.features.promotion.api_client import Client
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
