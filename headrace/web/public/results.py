"""The response to a caller who waits for a run, and polling for a run that was still open."""

import hmac
import time
from functools import partial

from litestar import Response, route
from litestar.params import FromPath

from headrace.base import data
from headrace.base.database import Sql
from headrace.base.errors import NotFound, Refusal
from headrace.base.names import is_id
from headrace.engine.declarations import outcomes
from headrace.engine.runs.reading import WaitOptions, await_run
from headrace.engine.runs.record import Run, decode_context
from headrace.features.gateway.endpoint_cache import EndpointCache, LiveEndpoint
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.tenants.access import narrow
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope
from headrace.web.http.request import Request, needs, wait_seconds
from headrace.web.http.responses import ApiResponse, problem_response, respond
from headrace.web.public import cors
from headrace.web.public.credentials import caller_of, id_of, is_stale, still_admitted

_WITHOUT_RESPONSE = {"business_issue": 422, "duplicate": 409, "cancelled": 409, "error": 500}
# What a flow returns must never act as a page of the platform, or steer the connection.
_INERT = {
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
}
_OURS = {
    *_INERT,
    *("set-cookie", "set-cookie2", "clear-site-data", "strict-transport-security", "alt-svc"),
    *("service-worker-allowed", "refresh", "report-to", "nel", "x-run-id"),
    *("content-length", "content-encoding", "transfer-encoding", "connection", "upgrade"),
}
_PROXY_COMMANDS = ("x-accel-", "x-sendfile", "access-control-")


def accepted(run: Run, **more: str) -> ApiResponse:
    why = {"message": run.reason} if run.status == "queued" and run.reason else {}
    return respond({"run_id": run.id} | more | why, 202)


def proof_of(platform: Platform, run_id: str, caller: str) -> str:
    return platform.cipher.sign(f"result/{run_id}/{caller}")


def reply(platform: Platform, run: Run, caller: str = "") -> ApiResponse:
    """`caller` is the id of the token, member or LaunchPad, if any, that polling needs too."""
    if run.response:
        told = _from_flow(run.response)
    elif run.open:
        poll = f"{platform.base_url}/results/{run.id}/{proof_of(platform, run.id, caller)}"
        told = accepted(run, status=run.status, poll=poll)
        told.headers.update({"location": poll, "retry-after": "1"})
    elif status := _WITHOUT_RESPONSE.get(run.status):
        # A Terminate's message is meant for the caller; a failure's may hold the flow's data.
        meant = run.error.message if run.error and run.error.code == "terminated" else ""
        refusal = Refusal(meant or f"The run ended as {run.status}.", run.status, run_id=run.id)
        refusal.status = status
        told = problem_response(refusal)
    else:
        told = Response(b"", status_code=204)
    told.headers["x-run-id"] = run.id
    return told


def _from_flow(response: outcomes.Response) -> ApiResponse:
    headers = dict(_INERT)
    for name, value in response.headers.items():
        if (name := name.lower()) not in _OURS and not name.startswith(_PROXY_COMMANDS):
            headers[name] = value.encode().decode("latin-1")
    kind = headers.pop("content-type", None) or "application/json"
    if response.status in (204, 304):
        body = b""
    elif type(response.body) is str and "json" not in kind:
        body = response.body.encode()
    else:
        body = data.encode(response.body)
    return Response(body, status_code=response.status, headers=headers, media_type=kind)


_NO_RESULT = "There is no such result for this caller."
_RUN = Sql("SELECT version_id, context FROM runs WHERE id = :id")


@route("/results/{run:str}/{proof:str}", http_method=["GET", "OPTIONS"], opt=needs("anyone"))
async def poll(request: Request, run: FromPath[str], proof: FromPath[str]) -> ApiResponse:
    """Any site's page may ask: it gets nothing without the address, and the token if one called."""
    return await cors.for_any_origin(request, "GET", partial(_result, request, run, proof))


async def _result(request: Request, run_id: str, proof: str) -> ApiResponse:
    engine, platform, caller = request.engine, request.platform, ""

    def proves() -> bool:
        expected = proof_of(platform, run_id, caller)
        return hmac.compare_digest(expected.encode(), proof.encode(errors="replace"))

    if who := is_id(run_id) and not proves() and await caller_of(request):
        caller = id_of(who)
    row = is_id(run_id) and proves() and await _RUN.first(platform.db.pool, id=run_id)
    if not row:
        raise NotFound(_NO_RESULT)
    scope = (await engine.versions.get(row["version_id"])).scope

    async def load_door() -> LiveEndpoint | None:
        if not isinstance(who, ExternalCaller):
            return None
        slug = str(decode_context(row["context"]).endpoint)
        endpoints = engine.platform.service(EndpointCache)
        return await endpoints.load((scope.tenant.slug, scope.solution.slug, slug))

    def admit(door: LiveEndpoint | None, who: Scope | ExternalCaller) -> None:
        if isinstance(who, ExternalCaller):
            who.admit(door)
        elif not narrow(who, scope.solution):
            raise NotFound(_NO_RESULT)

    may_wait = None
    if who:
        admit(door := await load_door(), who)
        may_wait = partial(still_admitted, request, partial(admit, door))
    patience = WaitOptions(wait_seconds(request.query_params.get("wait")), True, may_wait)
    began, seen = time.monotonic(), await await_run(engine, scope, run_id, patience)
    if who and is_stale(began):
        admit(await load_door(), await caller_of(request))
    return reply(platform, seen, caller)
