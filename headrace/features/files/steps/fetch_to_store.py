from typing import Annotated

from pydantic import Field

from headrace.base.data import Json
from headrace.base.network.messages import Request
from headrace.engine.declarations.fields import (
    HTTP_CONNECTION,
    WITH_SECRETS,
    Config,
    Headers,
    Hint,
    check_url,
)
from headrace.engine.declarations.files import TRANSFER_MS, FileReference, ToFile
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.files.step_access import new_file
from headrace.tenants.connections.http import Http


class Address(Config):
    connection: Annotated[str | None, HTTP_CONNECTION] = None
    """Gives the base address, the credentials and the rate limit."""
    url: Annotated[str, Hint(mode="url")]
    """With a Connection it may be a path, such as /exports/latest."""
    query: dict[str, Json] = Field(default_factory=dict)
    """Added to the URL's query."""
    headers: Annotated[Headers, WITH_SECRETS] = Field(default_factory=dict)
    """Request headers. They do not follow a redirect to another host."""


class FetchToStore(ToFile, Address):
    pass


@step(
    group="File Stores",
    icon="file-down",
    output=FileReference,
    example={"url": "https://example.com/prices.csv", "store": "files", "path": "prices.csv"},
    check=check_url,
    writes=True,
    detail={"http": ("input.query", "input.headers", "output.body")},
    timeout_ms=TRANSFER_MS,
    policy=("no_retry_codes",),
)
async def fetch_to_store(config: FetchToStore, run: StepContext) -> FileReference:
    """Download a file of up to 5 GB into a store, following redirects."""
    from headrace.features.files.transfer import fetch

    run.unsent = True
    connection = await run.connection(Http, config.connection) if config.connection else None
    headers = {name.lower(): value for name, value in config.headers.items()}
    async with new_file(run, config) as new:
        await fetch(run, Request("GET", config.url, config.query, headers), connection, new)
        return await new.keep()
