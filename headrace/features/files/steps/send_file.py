from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.fields import WITH_SECRETS, Config, Headers, Hint, Text
from headrace.engine.declarations.file_paths import FilePath
from headrace.engine.declarations.files import TRANSFER_MS, File
from headrace.engine.declarations.registry import Raw, step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import source_of
from headrace.features.http.steps import check_url


class SendFile(Config):
    file: File
    """A file that a step or trigger gave."""
    connection: Annotated[
        str | None, Hint(fixed=True, names="connection", types=("http", "sftp"))
    ] = None
    """An HTTP or SFTP Connection."""
    url: Annotated[str | None, Hint(mode="url")] = None
    """HTTP: where it goes. With a Connection it may be a path, such as /uploads."""
    method: Literal["POST", "PUT", "PATCH"] = "POST"
    """HTTP: the method."""
    headers: Annotated[Headers, WITH_SECRETS] = Field(default_factory=dict)
    """HTTP: request headers."""
    body_type: Literal["raw", "multipart"] = "raw"
    """HTTP: whether the file is the whole body, or a field of a form."""
    field: Text = "file"
    """Multipart: the name of the file's field."""
    fields: dict[str, Json] = Field(default_factory=dict)
    """Multipart: the form's other fields."""
    path: FilePath | None = None
    """SFTP: its path below the Connection's folder. By default, the file's name."""
    overwrite: StrictBool = False
    """SFTP: whether it may replace a file that is already there."""


class Output(TypedDict):
    size: int
    path: str | None
    status_code: int | None
    headers: dict[str, str]
    body: Json


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    yield from check_url(raw)
    if raw.get("url") is None and not raw.get("connection"):
        yield "url", "Give a 'url' or a 'connection'."
    if raw.get("url") is not None and raw.get("path") is not None:
        yield "path", "Give 'url' for HTTP or 'path' for SFTP, not both."
    if raw.get("fields") and raw.get("body_type", "raw") == "raw":
        yield "fields", "Only a multipart body has fields."


@step(
    group="File Stores",
    icon="file-up",
    output=Output,
    example={"file": "{{ $.trigger }}", "url": "https://api.example.com/uploads"},
    check=_check,
    writes=True,
    detail={"http": ("input.headers", "input.fields", "output.headers", "output.body")},
    timeout_ms=TRANSFER_MS,
    policy=("no_retry_codes",),
)
async def send_file(config: SendFile, run: StepContext) -> Output:
    """Send a file of up to 5 GB, by HTTP or SFTP."""
    from headrace.features.files import transfer
    from headrace.features.files.connection.sftp import Sftp
    from headrace.tenants.connections.http import Http

    run.unsent, slug = True, config.connection
    async with source_of(run, config.file) as source:
        if config.url is None and slug:
            return await transfer.by_sftp(run, source, config, await run.connection(Sftp, slug))
        through = await run.connection(Http, slug) if slug else None
        return await transfer.by_http(run, source, config, through)
