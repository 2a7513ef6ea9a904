"""Calls to gateway endpoints."""

import time
from urllib.parse import unquote

from litestar import Response, route

from headrace.base.errors import NotFound, Refusal
from headrace.engine.declarations.inputs import WithFiles
from headrace.engine.runs.reading import WaitOptions
from headrace.engine.runs.requests import RunRequest, by_hand, request_context
from headrace.engine.runs.starting import StaleTarget, start_run
from headrace.features.files.uploads import keep_files
from headrace.features.gateway.endpoint_cache import Address, EndpointCache, LiveEndpoint
from headrace.features.gateway.external_callers import ExternalCaller, no_such_endpoint
from headrace.tenants.access import narrow
from headrace.tenants.scope import Scope
from headrace.web.errors import as_refusal
from headrace.web.http.request import Request, needs, wait_seconds
from headrace.web.http.responses import ApiResponse, problem_response
from headrace.web.public import cors
from headrace.web.public.credentials import caller_of, id_of, is_stale, still_admitted
from headrace.web.public.deliveries import gathered, headers_of, query_of, read_body
from headrace.web.public.results import reply

WAIT = 30
_ENDPOINT = "/gateway/{tenant:str}/{solution:str}/{endpoint:str}"


@route(
    [_ENDPOINT, _ENDPOINT + "/{rest:path}"],
    http_method=["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    opt=needs("anyone"),
)
async def call_endpoint(request: Request) -> ApiResponse:
    call = _Exchange(request)
    origin = call.headers.get("origin")
    try:
        told = await (call.preflight() if request.method == "OPTIONS" else call.serve())
    except Exception as fault:
        told = problem_response(refusal := as_refusal(fault))
        if "allow" in refusal.details:
            told.headers["allow"] = refusal.details["allow"]
    told.headers["cache-control"] = told.headers.get("cache-control", "no-store")
    if origin and call.door and call.door.definition.allows(origin):
        cors.allow(told, call.headers, call.door.definition.method)
    return told


class _Exchange:
    def __init__(self, request: Request) -> None:
        self.request, self.engine, self.headers = request, request.engine, headers_of(request)
        given = request.scope["path_params"]
        self.address: Address = (given["tenant"], given["solution"], given["endpoint"])
        self.endpoints = self.engine.platform.service(EndpointCache)
        self.door = self.endpoints.known.get(self.address)
        self._counted: object = None

    async def preflight(self) -> ApiResponse:
        self.door = await self.endpoints.load(self.address)
        return Response(b"", status_code=204)

    async def serve(self) -> ApiResponse:
        """What is remembered of the endpoint may be old: a refusal stands after a fresh look."""
        fresh, began = self.door is None, time.monotonic()
        while True:
            if fresh:
                self.door = await self.endpoints.load(self.address)
            try:
                told = await self._call()
                break
            except StaleTarget:
                fresh = True
            except Refusal:
                if fresh:
                    raise
                fresh = True
        if is_stale(began):
            if isinstance(caller := await caller_of(self.request), ExternalCaller):
                self.door = await self.endpoints.load(self.address)
            self._admitted(caller)
        return told

    async def _may_wait(self) -> bool:
        return await still_admitted(self.request, self._admitted)

    async def _call(self) -> ApiResponse:
        request, headers, platform = self.request, self.headers, self.engine.platform
        door, caller = self._admitted(await caller_of(request))
        params, target, rate = self._params(door), door.target, door.definition.rate_limit
        if self._counted != (door.id, rate):
            await platform.rates.spend(door.id, rate.calls, rate.per)
            self._counted = (door.id, rate)
        pairs = query_of(request)
        query = dict(pairs)
        patience = WaitOptions(wait_seconds(query.pop("wait", WAIT)), True, self._may_wait)
        if request.method == "GET":
            payload = gathered(pair for pair in pairs if pair[0] != "wait")
        else:
            payload = await read_body(target.version.scope.tenant.id, headers, await request.body())
        seen = request_context(request.method, headers, query) | {"params": params}
        token = id_of(caller)
        context = (
            caller.context(door, seen)
            if isinstance(caller, ExternalCaller)
            else by_hand(caller, request=seen)
        )
        launch = RunRequest("gateway", payload, context)
        if key := headers.get("idempotency-key"):
            launch.key = f"{door.id}/{token}/{params!r}/{key}"
        if type(payload) is WithFiles:
            launch = await keep_files(self.engine, target, launch)
        return reply(platform, await start_run(self.engine, target, launch, patience), token)

    def _admitted(
        self, scope: Scope | ExternalCaller
    ) -> tuple[LiveEndpoint, Scope | ExternalCaller]:
        door = self.door
        if isinstance(scope, ExternalCaller):
            return scope.admit(door), scope
        caller = door and door.tenant_id == scope.tenant.id and narrow(scope, door.solution)
        if not door or not caller:
            raise no_such_endpoint()
        caller.require("operator")
        return door, caller

    def _params(self, door: LiveEndpoint) -> dict[str, str]:
        """Read from the path as it was sent, so that a parameter can hold an encoded /."""
        definition, sent = door.definition, self.request.scope["raw_path"].decode("latin-1")
        params = definition.match([unquote(part) for part in sent.rstrip("/").split("/")[5:]])
        if params is None:
            raise NotFound(f"This endpoint's path is /{self.address[2]}{definition.path}.")
        if self.request.method != definition.method:
            message = f"This endpoint takes {definition.method}."
            refusal = Refusal(message, "method_not_allowed", allow=definition.method)
            refusal.status = 405
            raise refusal
        return params
