"""Finds the flow behind a `form` trigger's address, and starts its runs."""

from contextlib import suppress

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import NotFound
from headrace.base.names import digest, new_id
from headrace.base.times import iso
from headrace.engine.dispatch.events import raise_event
from headrace.engine.flows.drafts import new_address
from headrace.engine.flows.publishing import changing
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import Filtered
from headrace.engine.runs.starting import enqueue
from headrace.features.files.uploads import save_uploads
from headrace.features.forms.triggers import FormTrigger
from headrace.tenants.scope import Scope

_FLOW = Sql(
    "SELECT deployed_id, stamp, paused FROM flows WHERE form_address = :address AND enabled"
)


async def find_target(engine: Engine, address: str) -> Target:
    row = await _FLOW.first(engine.platform.db.pool, address=address)
    version = row and await engine.versions.get(row["deployed_id"])
    if not row or not version or not isinstance(version.trigger, FormTrigger):
        raise NotFound("There is no form at this address. It may have been closed.")
    return Target(version, row["stamp"], True, row["paused"])


async def start(engine: Engine, target: Target, values: dict[str, Json], page_id: str) -> None:
    """`page_id` identifies the page that was filled in, so submitting it twice starts one run."""
    version = target.version
    rate = version.trigger.rate_limit
    await engine.platform.rates.spend(f"form/{version.flow_id}", rate.calls, rate.per)
    values = await save_uploads(engine, version.scope, values, page_id or new_id())
    submission = version.flow_id + page_id + data.encode(values).decode()
    key = digest(submission).hex() if page_id else None
    async with engine.platform.db.transaction() as tx:
        with suppress(Filtered):
            run_id = await enqueue(engine, tx, target, RunRequest("form", values, key=key))
            event = {
                "flow": version.flow,
                "run_id": run_id,
                "step": "trigger",
                "title": version.trigger.title,
                "values": values,
                "submitted_by": None,
                "submitted_at": iso(engine.platform.clock.now()),
            }
            await raise_event(
                engine, tx, version.scope, "form.submitted", event, key=key, key_only=True
            )


def form_url(scope: Scope, flow: Flow) -> str:
    return f"{scope.platform.base_url}/forms/{flow.form_address}"


async def rotate_form(scope: Scope, slug: str) -> Flow:
    async with changing(scope, slug) as (_, flow):
        flow.form_address = new_address()
    return flow
