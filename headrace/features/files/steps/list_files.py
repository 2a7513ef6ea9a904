from typing import Annotated

from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.file_paths import FilePath
from headrace.engine.declarations.files import STORE, FileReference
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import store_of


class ListFiles(Config):
    store: Annotated[str, STORE]
    """The File Store to look in."""
    pattern: FilePath = "**"
    """Such as `incoming/*.csv`. `*` stays within a folder, and `**` goes below it."""


class Output(TypedDict):
    files: list[FileReference]


@step(
    group="File Stores",
    icon="folder-search",
    output=Output,
    example={"store": "files", "pattern": "incoming/*.csv"},
    timeout_ms=60_000,
)
async def list_files(config: ListFiles, run: StepContext) -> Output:
    """Find the files of a store that match a pattern, in the order of their paths."""
    async with store_of(run, config.store) as store:
        return Output(files=list(map(store.reference, await store.matching(config.pattern))))
