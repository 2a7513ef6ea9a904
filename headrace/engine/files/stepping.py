"""What the steps that handle files share. Light, because the checker imports it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Annotated

from pydantic import AfterValidator, StrictBool, WithJsonSchema

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import Raw
from headrace.engine.fields import Config, Hint
from headrace.engine.files.disk import drafting
from headrace.engine.files.formats.options import Layout
from headrace.engine.files.paths import FilePath
from headrace.engine.files.references import Reference, is_reference
from headrace.engine.files.shelf import StoreFailed, taken
from headrace.engine.outcomes import StepError

if TYPE_CHECKING:
    from headrace.engine.files.sources import Source
    from headrace.engine.files.stores import Store

STORE = Hint(fixed=True, names="file store")
TRANSFER_MS = 6 * 3600 * 1000
"""For a step that moves a file of any size. One that stalls fails much sooner."""


def _reference(value: Json) -> Json:
    if not is_reference(value):
        raise ValueError(
            "This must be a file that a step or trigger gave, such as {{ $.trigger }}, not "
            + ("another object" if type(value) is dict else data.describe(value))
        )
    return value


File = Annotated[Json, AfterValidator(_reference), WithJsonSchema({"type": "string"})]


class FromFile(Config):
    file: File | None = None
    """A file that a step or trigger gave. Or else name a store and a path."""
    store: Annotated[str | None, STORE] = None
    """The File Store that holds it."""
    path: FilePath | None = None
    """Its path in that store."""


class ToFile(Config):
    store: Annotated[str, STORE]
    """The File Store to put it in."""
    path: FilePath
    """Its path there, such as reports/orders.csv."""
    overwrite: StrictBool = False
    """Whether it may replace a file that is already there."""


class ToTable(Layout, ToFile):
    pass


def check_source(raw: Raw) -> Iterator[tuple[str, str]]:
    given = [key for key in FromFile.model_fields if raw.get(key) is not None]
    if given not in (["file"], ["store", "path"]):
        yield "file", "Give either 'file', or 'store' and 'path'."


@contextmanager
def _tried_again(run: StepContext) -> Iterator[None]:
    try:
        yield
    except StoreFailed as failed:
        passing = failed.details["passing"]
        doubtful = passing and not run.unsent
        raise StepError(failed.code, failed.message, retry=passing, doubtful=doubtful) from None


@asynccontextmanager
async def store_of(run: StepContext, slug: str) -> AsyncIterator["Store"]:
    from headrace.engine.files.sources import store_row
    from headrace.engine.files.stores import open_store

    with _tried_again(run):
        async with open_store(run.scope, await store_row(run.scope, slug)) as store:
            yield store


@asynccontextmanager
async def source_of(run: StepContext, file: Json) -> AsyncIterator["Source"]:
    """`file` is a reference, or a config that extends FromFile."""
    from headrace.engine.files.sources import at_path, referred_to, store_row

    if isinstance(file, FromFile) and file.store and file.path:
        finding = at_path(run.scope, await store_row(run.scope, file.store), file.path)
    else:
        finding = referred_to(run.scope, file.file if isinstance(file, FromFile) else file)
    with _tried_again(run):
        async with finding as source:
            yield source


@dataclass(slots=True)
class NewFile:
    run: StepContext
    store: "Store"
    to: ToFile
    draft: IO[bytes]

    async def keep(self) -> Reference:
        run, to = self.run, self.to
        await run.rest(0)
        run.unsent = False
        cause = run.setting.ledger.context
        return await self.store.put(run.engine, to.path, self.draft, to.overwrite, cause)


@asynccontextmanager
async def new_file(run: StepContext, to: ToFile) -> AsyncIterator[NewFile]:
    """Fill its `draft`, then `keep` it. Until then the store is unchanged."""
    async with store_of(run, to.store) as store, drafting(run.platform.files) as draft:
        if not to.overwrite and await store.shelf.stat(to.path):
            raise taken(to.path)
        yield NewFile(run, store, to, draft)
