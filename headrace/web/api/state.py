"""The values that State steps keep."""

from typing import Annotated

from litestar import delete, get, put
from litestar.params import QueryParameter
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config
from headrace.features.state import editing
from headrace.features.state.fields import StateKey
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

_STATE = "/solutions/{solution:str}/state"

OfFlow = Annotated[str, QueryParameter(description="A flow's slug. Left out: the shared keys.")]
OfTests = Annotated[bool, QueryParameter(description="The keys that tests use.")]
Search = Annotated[str, QueryParameter(description="Text in the key.")]
Key = Annotated[str, QueryParameter(description="The key.")]


class StateFields(Config):
    key: StateKey
    """Names the value."""
    value: Json
    """Any JSON, up to 64 KB."""


class StateItem(TypedDict):
    """`run` last changed it, and is null after an edit by hand."""

    key: str
    value: Json
    updated_at: Moment
    run: str | None


def _shown(row: Row) -> StateItem:
    value, updated_at = data.decode(row["value"]), iso(row["updated_at"])
    return StateItem(key=row["key"], value=value, updated_at=updated_at, run=row["run_id"])


@get(_STATE, opt=needs("viewer"), gives=Page[StateItem])
async def list_state(
    request: Call,
    flow: OfFlow = "",
    test: OfTests = False,
    q: Search = "",
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Answer:
    """List State values, by key."""
    found = await editing.list_values(request.here, flow, test, cursor, q, limit + 1)
    return page(found, limit, _shown, lambda row: row["key"])


@put(_STATE, opt=needs("builder"), takes=StateFields, gives=StateItem)
async def set_state(request: Call, flow: OfFlow = "", test: OfTests = False) -> Answer:
    """Create or replace a State value."""
    given = await request.fields(StateFields)
    return answer(_shown(await editing.set_value(request.here, flow, test, given.key, given.value)))


@delete(_STATE, opt=needs("builder"))
async def delete_state(request: Call, key: Key, flow: OfFlow = "", test: OfTests = False) -> None:
    """Delete a State value."""
    await editing.delete_value(request.here, flow, test, key)
