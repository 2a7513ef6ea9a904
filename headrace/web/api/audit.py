"""The audit log."""

from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated

from litestar import get
from litestar.di import NamedDependency, Provide
from litestar.params import QueryParameter, SkipValidation
from litestar.response import Stream
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.times import iso
from headrace.tenants import audit
from headrace.tenants.scope import Scope
from headrace.tenants.tables import AuditEntry
from headrace.web.api.solutions import S
from headrace.web.csv_download import csv_download
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, page

_BATCH = 1000


class AuditItem(TypedDict):
    """`confirmed` is false while the request is under way, and for good if it broke off."""

    id: str
    at: Moment
    actor: str
    action: str
    solution: str
    target: str
    details: dict[str, Json]
    confirmed: bool


def shown(entry: AuditEntry) -> dict[str, Json]:
    fields = {name: getattr(entry, name) for name in AuditItem.__annotations__}
    return fields | {"at": iso(entry.at), "details": data.decode(entry.details)}


def _day(name: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Invalid(f"'{name}' is a day such as 2027-01-05.", "invalid_time") from None


async def _wanted(
    action: Annotated[str, QueryParameter(description="Such as `publish_flow`.")] = "",
    within: Annotated[str, QueryParameter(description="A Solution's slug.")] = "",
    q: Annotated[str, QueryParameter(description="Part of the actor or the target.")] = "",
    since: Annotated[str, QueryParameter(description="The first day, in UTC.")] = "",
    until: Annotated[str, QueryParameter(description="The last day, in UTC.")] = "",
) -> audit.Wanted:
    return audit.Wanted(action, within, q.strip(), _day("since", since), _day("until", until))


FILTER = {"wanted": Provide(_wanted)}
Wanted = NamedDependency[SkipValidation[audit.Wanted]]


async def as_csv(scope: Scope, wanted: audit.Wanted) -> Stream:
    async def batches() -> AsyncIterator[list[dict[str, Json]]]:
        cursor = ""
        while True:
            found = await audit.entries(scope, wanted, cursor, _BATCH)
            yield [*map(shown, found)]
            if len(found) < _BATCH:
                return
            cursor = found[-1].id

    name = f"audit-{scope.tenant.slug}.csv"
    return await csv_download(name, [*AuditItem.__annotations__], batches())


@get(["/audit", S + "/audit"], opt=needs("admin"), dependencies=FILTER, gives=Page[AuditItem])
async def list_audit_entries(
    request: Call, wanted: Wanted, cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List who did what, newest first."""
    found = await audit.entries(request.here, wanted, cursor, limit + 1)
    return page(found, limit, shown, lambda entry: entry.id)


@get(
    ["/audit.csv", S + "/audit.csv"],
    opt=needs("admin"),
    dependencies=FILTER,
    gives=str,
    gives_as="text/csv",
)
async def download_audit_log(request: Call, wanted: Wanted) -> Stream:
    """Download the entries that match, as CSV."""
    return await as_csv(request.here, wanted)
