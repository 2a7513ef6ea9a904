"""Polling for the answer of a run that was still open when its caller stopped waiting."""

import hmac
import time
from functools import partial

from litestar import Response, route
from litestar.params import FromPath

from headrace.base.database import Sql
from headrace.base.errors import NotFound
from headrace.base.names import is_id
from headrace.engine.runs.reading import WaitOptions, await_run
from headrace.engine.runs.record import decode_context
from headrace.features.gateway.endpoint_cache import EndpointCache, LiveEndpoint
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.tenants.access import narrow
from headrace.tenants.scope import Scope
from headrace.web.errors import as_refusal
from headrace.web.http.guard import needs
from headrace.web.http.request import Request, wait_seconds
from headrace.web.http.responses import ApiResponse, problem_response
from headrace.web.public import cors
from headrace.web.public.credentials import caller_of, id_of, is_stale, still_admitted
from headrace.web.public.deliveries import headers_of
from headrace.web.public.replies import proof_of, reply

_NO_RESULT = "There is no such result for this caller."
_VERSION = Sql("SELECT version_id, context FROM runs WHERE id = :id")


@route("/results/{run:str}/{proof:str}", http_method=["GET", "OPTIONS"], opt=needs("anyone"))
async def poll(request: Request, run: FromPath[str], proof: FromPath[str]) -> ApiResponse:
    """Any site's page may ask: it gets nothing without the address, and the token if one called."""
    headers, told = headers_of(request), Response(b"", status_code=204)
    try:
        if request.method == "GET":
            told = await _result(request, run, proof)
    except Exception as fault:
        told = problem_response(as_refusal(fault))
    told.headers["cache-control"] = "no-store"
    if "origin" in headers:
        cors.allow(told, headers, "GET")
    return told


async def _result(request: Request, run_id: str, proof: str) -> ApiResponse:
    engine, platform, caller = request.engine, request.engine.platform, ""

    def proves() -> bool:
        expected = proof_of(platform, run_id, caller)
        return hmac.compare_digest(expected.encode(), proof.encode(errors="replace"))

    if who := is_id(run_id) and not proves() and await caller_of(request):
        caller = id_of(who)
    row = is_id(run_id) and proves() and await _VERSION.first(platform.db.pool, id=run_id)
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
