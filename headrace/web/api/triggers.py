"""Raising events, and setting up and watching a flow's trigger."""

from litestar import get, post, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.fields import Config
from headrace.engine.dispatch import events, webhook_secrets
from headrace.engine.dispatch.status import TriggerStatus, trigger_status
from headrace.engine.flows import drafts
from headrace.engine.runs.requests import by_hand
from headrace.engine.triggers.event import OwnEventName
from headrace.tenants import quotas
from headrace.web.api.flows import F
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call, checked
from headrace.web.responses import Answer, answer


class _Event(Config):
    name: OwnEventName


class Raised(TypedDict):
    runs: list[str]


@post(S + "/events/{name:str}", opt=needs("operator"), status_code=202, takes=Json, gives=Raised)
async def raise_event(request: Call, name: FromPath[str]) -> Answer:
    """Start the enabled flows that listen to this event, all or none, with the body as their
    payload. Honours Idempotency-Key."""
    checked(_Event, {"name": name})
    engine, here, payload = request.engine, request.here, await request.payload()
    caller, key = by_hand(here).caller, request.headers.get("idempotency-key")
    quotas.check_storage(here)
    async with engine.lines.place(here.tenant.id), engine.platform.db.transaction() as tx:
        runs = await events.raise_event(engine, tx, here, name, payload, caller=caller, key=key)
    return answer({"runs": runs}, 202)


@get(F + "/trigger", opt=needs("viewer"), gives=TriggerStatus)
async def get_trigger_status(request: Call, flow: FromPath[str]) -> Answer:
    """Read a schedule's next times, and how often the trigger made no run."""
    found = await drafts.get_flow(request.here, flow)
    return answer(await trigger_status(request.engine.versions, request.here, found))


class SecretFields(Config):
    secret: str


@put(F + "/webhook/secret", opt=needs("builder"), status_code=204, takes=SecretFields)
async def set_webhook_secret(request: Call, flow: FromPath[str]) -> None:
    """Use the sender's own signing secret. The old one stops working at once."""
    secret = (await request.fields(SecretFields)).secret
    await webhook_secrets.set_webhook_secret(request.here, flow, secret)
