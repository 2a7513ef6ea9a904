"""Polling for the answer of a run that was still open when its caller stopped waiting."""

import hmac

from litestar import Response, route
from litestar.params import FromPath

from headrace.base.errors import NotFound
from headrace.base.names import is_id
from headrace.engine.gateway.outsiders import Outsider
from headrace.engine.runs.reading import Patience, await_run
from headrace.engine.runs.record import decode_context
from headrace.tenants.database import Sql
from headrace.web.answers import Answer, problem
from headrace.web.failures import as_refusal
from headrace.web.guard import needs
from headrace.web.public import cors
from headrace.web.public.credentials import caller_of, id_of
from headrace.web.public.deliveries import headers_of
from headrace.web.public.replies import proof_of, reply
from headrace.web.request import Call, wait_seconds

_VERSION = Sql("SELECT version_id, context FROM runs WHERE id = :id")


@route("/results/{run:str}/{proof:str}", http_method=["GET", "OPTIONS"], opt=needs("anyone"))
async def poll(request: Call, run: FromPath[str], proof: FromPath[str]) -> Answer:
    """Any site's page may ask: it gets nothing without the address, and the token if one called."""
    headers, told = headers_of(request), Response(b"", status_code=204)
    try:
        if request.method == "GET":
            told = await _result(request, run, proof)
    except Exception as fault:
        told = problem(as_refusal(fault))
    told.headers["cache-control"] = "no-store"
    if "origin" in headers:
        cors.allow(told, headers, "GET")
    return told


async def _result(request: Call, run_id: str, proof: str) -> Answer:
    engine, platform, caller = request.engine, request.engine.platform, ""

    def proves() -> bool:
        expected = proof_of(platform, run_id, caller)
        return hmac.compare_digest(expected.encode(), proof.encode(errors="replace"))

    if who := is_id(run_id) and not proves() and await caller_of(request):
        caller = id_of(who)
    row = is_id(run_id) and proves() and await _VERSION.first(platform.db.pool, id=run_id)
    if not row:
        raise NotFound("There is no such result for this caller.")
    scope = (await engine.versions.get(row["version_id"])).scope
    if isinstance(who, Outsider):
        slug = str(decode_context(row["context"]).endpoint)
        who.admit(await engine.gateway.load((scope.tenant.slug, scope.solution.slug, slug)))
    patience = Patience(wait_seconds(request.query_params.get("wait")), for_response=True)
    return reply(platform, await await_run(engine, scope, run_id, patience), caller)
