from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.files.formats.options import Layout
from headrace.engine.files.references import Reference
from headrace.engine.files.stepping import ToFile, new_file


class Content(ToFile):
    content: Json
    """Text or any value; for a table, a list of objects."""


class WriteFile(Layout, Content):
    pass


@step(
    group="File Stores",
    icon="file-output",
    output=Reference,
    example={"store": "files", "path": "orders.csv", "content": "{{ $.trigger.orders }}"},
    writes=True,
    detail={"file_data": ("input.content",)},
    timeout_ms=60_000,
)
async def write_file(config: WriteFile, run: StepContext) -> Reference:
    """Write a file. It appears whole or not at all, and text in a cell is never a formula."""
    from headrace.engine.files.formats.writing import write_content

    run.unsent = True
    async with new_file(run, config) as new:
        await run.aside("files", write_content, new.draft, config.path, config.content, config)
        return await new.keep()
