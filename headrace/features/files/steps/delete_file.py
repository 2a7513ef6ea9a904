from pydantic import StrictBool
from typing_extensions import TypedDict

from headrace.base.errors import NotFound
from headrace.engine.declarations.files import FromFile, check_source
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import source_of


class DeleteFile(FromFile):
    missing_ok: StrictBool = False
    """Whether it is no failure if the file is not there."""


class Output(TypedDict):
    deleted: bool


@step(
    group="File Stores",
    icon="file-x",
    output=Output,
    example={"store": "files", "path": "prices.csv"},
    check=check_source,
    writes=True,
    timeout_ms=60_000,
)
async def delete_file(config: DeleteFile, run: StepContext) -> Output:
    """Delete a file."""
    run.unsent = True
    try:
        async with source_of(run, config) as source:
            run.unsent = False
            await source.store.delete(source.found.path)
    except NotFound:
        if not config.missing_ok:
            raise
        return Output(deleted=False)
    return Output(deleted=True)
