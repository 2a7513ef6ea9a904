"""The values that State steps keep."""

from litestar import delete, get, put

from headrace.features.administration import editables
from headrace.features.state import store
from headrace.features.state.schemas import StateFields, StateItem, serialize_value
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.query_filters import ForTests, Key, KeySearch, StateFlow

_STATE = SOLUTION + "/state"


@get(_STATE, opt=needs("viewer"), returns=Page[StateItem])
async def list_state(
    request: Request,
    flow: StateFlow = "",
    test: ForTests = False,
    q: KeySearch = "",
    cursor: Cursor = "",
    limit: Limit = 100,
) -> ApiResponse:
    """List State values, by key."""
    found = await store.list_values(request.here, flow, test, cursor, q, limit + 1)
    return paginate(found, limit, serialize_value, lambda row: row["key"])


@get(_STATE + "/value", opt=needs("viewer") | edits(editables.STATE_VALUE), returns=StateItem)
async def get_state(
    request: Request, key: Key, flow: StateFlow = "", test: ForTests = False
) -> ApiResponse:
    """Read one State value."""
    return respond(serialize_value(await store.get_value(request.here, flow, test, key)))


@put(
    _STATE,
    opt=needs("builder") | edits(editables.STATE_VALUE),
    accepts=StateFields,
    returns=StateItem,
)
async def set_state(request: Request, flow: StateFlow = "", test: ForTests = False) -> ApiResponse:
    """Create or replace a State value."""
    given = await request.fields(StateFields)
    row = await store.set_value(request.here, flow, test, given.key, given.value)
    return respond(serialize_value(row))


@delete(_STATE, opt=needs("builder") | edits(editables.STATE_VALUE))
async def delete_state(
    request: Request, key: Key, flow: StateFlow = "", test: ForTests = False
) -> None:
    """Delete a State value."""
    await store.delete_value(request.here, flow, test, key)
