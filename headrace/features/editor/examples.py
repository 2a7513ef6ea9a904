"""The flows in headrace/examples, which are offered as templates."""

from functools import cache

from headrace.base.data import Json
from headrace.base.discovery import PACKAGE_ROOT
from headrace.base.errors import NotFound
from headrace.engine.flows.source import read_document

_FOLDER = PACKAGE_ROOT / "examples"


@cache
def examples() -> dict[str, dict[str, Json]]:
    return {path.stem: read_document(path.read_bytes()) for path in sorted(_FOLDER.glob("*.yaml"))}


def example(slug: str) -> dict[str, Json]:
    if slug not in examples():
        raise NotFound(f"There is no template {slug[:80]!r}.")
    return examples()[slug]
