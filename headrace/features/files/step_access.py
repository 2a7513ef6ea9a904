"""What the steps that handle files share. Light, because the checker imports it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from headrace.base.data import Json
from headrace.engine.declarations.files import (
    FileReference,
    FromFile,
    ToFile,
)
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.runs.context import StepContext
from headrace.engine.sdk import Caller, provide_files
from headrace.features.files.backend import StoreFailed, taken
from headrace.features.files.disk import drafting

if TYPE_CHECKING:
    from headrace.features.files.sources import Source
    from headrace.features.files.stores import Store


@contextmanager
def _as_step_errors(run: Caller) -> Iterator[None]:
    try:
        yield
    except StoreFailed as failed:
        passing = failed.details["passing"]
        doubtful = passing and not run.unsent
        raise StepError(failed.code, failed.message, retry=passing, doubtful=doubtful) from None


@asynccontextmanager
async def store_of(run: StepContext, slug: str) -> AsyncIterator["Store"]:
    from headrace.features.files.sources import store_row
    from headrace.features.files.stores import open_store

    with _as_step_errors(run):
        async with open_store(run.scope, await store_row(run.scope, slug)) as store:
            yield store


@asynccontextmanager
async def source_of(run: Caller, file: Json) -> AsyncIterator["Source"]:
    """`file` is a reference, or a config that extends FromFile."""
    from headrace.features.files.sources import at_path, referred_to, store_row

    if isinstance(file, FromFile) and file.store and file.path:
        finding = at_path(run.scope, await store_row(run.scope, file.store), file.path)
    else:
        finding = referred_to(run.scope, file.file if isinstance(file, FromFile) else file)
    with _as_step_errors(run):
        async with finding as source:
            yield source


provide_files(source_of)


@dataclass(slots=True)
class NewFile:
    run: StepContext
    store: "Store"
    to: ToFile
    draft: IO[bytes]

    async def keep(self) -> FileReference:
        run, to = self.run, self.to
        await run.rest(0)
        run.unsent = False
        cause = run.shared.writer.context
        return await self.store.put(run.engine, to.path, self.draft, to.overwrite, cause)


@asynccontextmanager
async def new_file(run: StepContext, to: ToFile) -> AsyncIterator[NewFile]:
    """Fill its `draft`, then `keep` it. Until then the store is unchanged."""
    async with store_of(run, to.store) as store, drafting(run.platform) as draft:
        if not to.overwrite and await store.backend.stat(to.path):
            raise taken(to.path)
        yield NewFile(run, store, to, draft)
