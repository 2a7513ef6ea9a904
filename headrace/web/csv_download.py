"""CSV files that are written as they are sent, so that memory does not grow with their size."""

import io
from collections.abc import AsyncIterator

from litestar.response import Stream

from headrace.base.data import Json
from headrace.web.files import streamed


async def csv_download(
    name: str, columns: list[str], batches: AsyncIterator[list[dict[str, Json]]]
) -> Stream:
    """The first batch is read before the answer begins, so that a request can still be refused."""
    from headrace.features.files.formats.delimited import write_csv

    def written(rows: list[dict[str, Json]]) -> str:
        write_csv(text := io.StringIO(), columns, rows, ",")
        return text.getvalue()

    first = await anext(batches)

    async def body() -> AsyncIterator[bytes]:
        yield ("\ufeff" + written(first)).encode()  # The mark tells Excel that it is UTF-8.
        async for rows in batches:
            yield written(rows).partition("\n")[2].encode()

    return streamed(body(), name, "text/csv")
