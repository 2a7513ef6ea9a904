"""Reading stored files. The engine declares the interface, and the files feature provides it."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import IO, Protocol, TypeAlias

from headrace.base.data import Json
from headrace.base.discovery import import_all
from headrace.engine.declarations.files import Reading
from headrace.engine.runs.context import Caller


class StoredFile(Protocol):
    name: str

    @property
    def size(self) -> int: ...

    def chunks(self) -> AsyncIterator[bytes]:
        """Stream the content from its start."""

    def open(self) -> AbstractAsyncContextManager[IO[bytes]]:
        """The content as a seekable file. Reading it blocks, so do that in a thread."""

    def rows(self, opened: IO[bytes], how: Reading) -> AbstractContextManager[Iterator[Json]]:
        """The rows of a table file, given what `open` returned. It blocks too."""


_Opener: TypeAlias = Callable[[Caller, Json], AbstractAsyncContextManager[StoredFile]]
_openers: list[_Opener] = []


def provide_files(opener: _Opener) -> None:
    """Register what implements `open_file`, from a module that the feature's steps import."""
    _openers.append(opener)


def open_file(caller: Caller, reference: Json) -> AbstractAsyncContextManager[StoredFile]:
    """Find the file that a `File` field refers to: `async with open_file(run, ref) as file`."""
    import_all("steps")
    (opener,) = _openers
    return opener(caller, reference)
