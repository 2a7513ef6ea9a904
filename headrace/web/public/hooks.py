"""Webhooks."""

from litestar import post

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.engine.declarations.inputs import WithFiles
from headrace.engine.dispatch.webhook_cache import WebhookAddress, WebhookCache
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import WaitOptions
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest, request_context
from headrace.engine.runs.screening import Filtered
from headrace.engine.runs.starting import StaleTarget, start_run
from headrace.features.files.uploads import keep_files
from headrace.web.http.guard import needs
from headrace.web.http.request import Request, wait_seconds
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.public.deliveries import FORM, headers_of, query_of, read_body
from headrace.web.public.replies import accepted, reply


@post("/hooks/{address:str}", opt=needs("anyone"), status_code=202)
async def receive(request: Request) -> ApiResponse:
    engine, headers, query = request.engine, headers_of(request), dict(query_of(request))
    webhooks = engine.platform.service(WebhookCache)
    hook = await webhooks.find(request.scope["path_params"]["address"])
    body = await request.body()
    hook = await webhooks.admit(hook, headers, body)
    patience = WaitOptions(wait_seconds(query.pop("wait", None)), for_response=True)
    context = Context(request_context("POST", headers, query))
    while True:
        try:
            return await _deliver(engine, hook, headers, body, context, patience)
        except Filtered as filtered:
            return respond({"run_id": None, "filtered": True, "message": filtered.message}, 202)
        except (StaleTarget, Refusal) as fault:
            known, hook = hook, await webhooks.recheck(hook.address, headers, body)
            if isinstance(fault, Refusal) and hook.target.stamp == known.target.stamp:
                raise


async def _deliver(
    engine: Engine,
    hook: WebhookAddress,
    headers: dict[str, str],
    body: bytes,
    context: Context,
    patience: WaitOptions,
) -> ApiResponse:
    trigger_type = hook.target.version.graph.document.trigger.type
    launch = RunRequest(trigger_type, None, context, headers.get("idempotency-key"))
    tenant_id = hook.target.version.scope.tenant.id
    if not hook.scheme.third_party:
        launch.payload = await read_body(tenant_id, headers, body)
    else:
        launch.payload = await _foreign_payload(tenant_id, headers, body)
        fields = launch.payload if isinstance(launch.payload, dict) else {}
        if greeting := hook.scheme.handshake(fields):
            await engine.platform.service(WebhookCache).recheck(hook.address, headers, body)
            return respond(greeting)
        named = hook.scheme.id_field and fields.get(hook.scheme.id_field)
        if named := named or headers.get(hook.scheme.id_header):
            # A sender may change the body as it tries again: Stripe counts `pending_webhooks`.
            launch.key, launch.key_only = f"delivery {data.to_text(named)}", True
    if type(launch.payload) is WithFiles:
        launch = await keep_files(engine, hook.target, launch)
    run = await start_run(engine, hook.target, launch, patience)
    return reply(engine.platform, run) if patience.seconds else accepted(run)


async def _foreign_payload(tenant_id: str, headers: dict[str, str], body: bytes) -> Json:
    """What another product has signed is not refused for its form: it cannot send it otherwise.
    GitHub and Slack put JSON in a form's only field, `payload`."""
    try:
        payload = await read_body(tenant_id, headers, body)
        is_form = headers.get("content-type", "").startswith(FORM) and body.startswith(b"payload=")
        if is_form and len(payload) == 1 and type(payload["payload"]) is str:
            return data.parse(payload["payload"])
    except Refusal as refusal:
        if refusal.code != "invalid_json":
            raise
        try:
            return body.decode()
        except UnicodeDecodeError:
            raise refusal from None
    return payload
