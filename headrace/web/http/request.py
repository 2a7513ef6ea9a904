"""The request that every handler gets, with what the guard has established."""

from collections import defaultdict
from typing import Any

import litestar

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.base.offload import compute
from headrace.engine.declarations.field_errors import M, validate
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import MAX_WAIT
from headrace.tenants.scope import Person, R, Scope

_GZIP_START = b"\x1f\x8b"


class Request(litestar.Request[Any, Any, Any]):
    here: Scope
    """Set on every route that needs a role."""
    person: Person
    """Set on every route that a sign-in has opened."""
    needing_attention = 0
    """For the sidebar of a Solution's pages."""

    @property
    def engine(self) -> Engine:
        engine: Engine = self.app.state["engine"]
        return engine

    @property
    def takes_gzip(self) -> bool:
        return "gzip" in self.headers.get("accept-encoding", "")

    @property
    def idempotency_key(self) -> str | None:
        return self.headers.get("idempotency-key") or None

    async def resource(self, table: type[R]) -> R:
        """Load the resource that the path names as `{slug}`."""
        return await self.here.read(table, self.path_params["slug"])

    async def payload(self) -> Json:
        return await compute(self.here.tenant.id, payload_of, await self.body())

    async def fields(self, model: type[M]) -> M:
        """The JSON body, checked against a model."""
        return validate(model, payload_of(await self.body()))

    async def form_data(self) -> defaultdict[str, str]:
        """The text fields of a form. One that was not sent is empty."""
        form = await self.form()
        return defaultdict(str, {k: v for k, v in form.multi_items() if isinstance(v, str)})


def payload_of(body: bytes) -> Json:
    if body.startswith(_GZIP_START):
        raise Refusal("The body is compressed with gzip. Send it uncompressed.", "invalid_json")
    return data.parse(body) if body and not body.isspace() else {}


def wait_seconds(given: str | float | None) -> float:
    """`?wait=`, capped at the limit."""
    try:
        seconds = float(given or 0)
    except ValueError:
        seconds = -1
    if not seconds >= 0:
        raise Invalid(f"'wait' is a number of seconds, from 0 to {MAX_WAIT}.", "invalid_wait")
    return min(seconds, MAX_WAIT)
