from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.file_formats import Reading
from headrace.engine.declarations.files import FromFile, check_source
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import source_of


class ReadFile(Reading, FromFile):
    pass


class Output(TypedDict):
    content: Json


@step(
    group="File Stores",
    icon="file-input",
    output=Output,
    example={"store": "files", "path": "prices.csv"},
    check=check_source,
    detail={"file_data": ("output.content",)},
    timeout_ms=60_000,
)
async def read_file(config: ReadFile, run: StepContext) -> Output:
    """Read a file of up to 10 MB. A table gives a list of objects; CSV cells stay text."""
    from headrace.features.files.formats.reading import read_content

    async with source_of(run, config) as source, source.open() as file:
        return Output(content=await run.aside("files", read_content, file, source.name, config))
