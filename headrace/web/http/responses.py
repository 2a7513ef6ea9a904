"""JSON answers: every digit kept, lists paged, errors as RFC 9457 problem documents."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Annotated, Generic, TypeAlias, TypeVar

from litestar import Response
from litestar.params import QueryParameter
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal

T = TypeVar("T")

ApiResponse: TypeAlias = Response[bytes]
Cursor = Annotated[str, QueryParameter(description="The `next` of the page before.")]
Limit = Annotated[int, QueryParameter(ge=1, le=1000, description="How many items at most.")]
Wait = Annotated[float, QueryParameter(description="Seconds to wait for the end, up to 60.")]


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None


class ProblemDocument(TypedDict):
    """RFC 9457. Some codes add members, such as `problems`, `fields` or `retry_after`."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def respond(value: Json, status: int = 200, headers: dict[str, str] | None = None) -> ApiResponse:
    body = data.encode(value)
    return Response(body, status_code=status, headers=headers, media_type="application/json")


def download(text: str, name: str, media_type: str) -> ApiResponse:
    """`name` is written into a header as it is."""
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(), media_type=media_type, headers=headers)


def paginate(
    found: Sequence[T], limit: int, serialize: Callable[[T], Json], cursor: Callable[[T], str]
) -> ApiResponse:
    """`found` holds one more than `limit` if there is another page."""
    next_cursor = cursor(found[limit - 1]) if len(found) > limit else None
    return respond({"items": [serialize(item) for item in found[:limit]], "next": next_cursor})


def single_page(items: Sequence[Json]) -> ApiResponse:
    return respond({"items": items, "next": None})


def problem_response(refusal: Refusal) -> ApiResponse:
    document = {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.message,
        **refusal.details,
    }
    headers = {"www-authenticate": "Bearer"} if refusal.code == "unauthorized" else {}
    if "retry_after" in refusal.details:
        headers["retry-after"] = str(refusal.details["retry_after"])
    response = respond(document, refusal.status, headers)
    response.media_type = "application/problem+json"
    return response
