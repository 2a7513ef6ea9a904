from typing import Annotated

from pydantic import StrictBool

from headrace.engine.declarations.file_paths import FilePath
from headrace.engine.declarations.files import (
    STORE,
    TRANSFER_MS,
    FileReference,
    FromFile,
    ToFile,
    check_source,
)
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.disk import fill
from headrace.features.files.step_access import new_file, source_of


class CopyFile(FromFile):
    to_store: Annotated[str | None, STORE] = None
    """The File Store for the copy, if not the same one."""
    to_path: FilePath
    """The copy's path."""
    overwrite: StrictBool = False
    """Whether it may replace a file that is already there."""


@step(
    group="File Stores",
    icon="copy",
    output=FileReference,
    example={"store": "files", "path": "prices.csv", "to_path": "archive/prices.csv"},
    check=check_source,
    writes=True,
    timeout_ms=TRANSFER_MS,
)
async def copy_file(config: CopyFile, run: StepContext) -> FileReference:
    """Copy a file, within its store or to another."""
    run.unsent = True
    async with source_of(run, config) as source:
        store = config.to_store or source.store.row.slug
        to = ToFile(store=store, path=config.to_path, overwrite=config.overwrite)
        async with new_file(run, to) as new:
            await fill(new.draft, source.chunks())
            return await new.keep()
