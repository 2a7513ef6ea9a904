from headrace.base.data import Json
from headrace.engine.declarations.file_formats import Layout
from headrace.engine.declarations.files import FileReference, ToFile
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import new_file


class Content(ToFile):
    content: Json
    """Text or any value; for a table, a list of objects."""


class WriteFile(Layout, Content):
    pass


@step(
    group="File Stores",
    icon="file-output",
    output=FileReference,
    example={"store": "files", "path": "orders.csv", "content": "{{ $.trigger.orders }}"},
    writes=True,
    detail={"file_data": ("input.content",)},
    timeout_ms=60_000,
)
async def write_file(config: WriteFile, run: StepContext) -> FileReference:
    """Write a file. It appears whole or not at all, and text in a cell is never a formula."""
    from headrace.features.files.formats.writing import write_content

    run.unsent = True
    async with new_file(run, config) as new:
        await run.aside("files", write_content, new.draft, config.path, config.content, config)
        return await new.keep()
