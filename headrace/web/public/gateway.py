"""Calls to gateway endpoints."""

import time
from urllib.parse import unquote

from litestar import Response, route

from headrace.base.errors import NotFound, Refusal
from headrace.engine.declarations.inputs import WithFiles
from headrace.engine.runs.reading import WaitOptions
from headrace.engine.runs.requests import RunRequest, by_hand, request_context
from headrace.engine.runs.starting import StaleTarget, start_run
from headrace.features.files.uploads import save_request_files
from headrace.features.gateway.endpoint_cache import Address, EndpointCache, LiveEndpoint
from headrace.features.gateway.external_callers import ExternalCaller, no_such_endpoint
from headrace.tenants.access import narrow
from headrace.tenants.scope import Scope
from headrace.web.errors import as_refusal
from headrace.web.http.request import Request, needs, wait_seconds
from headrace.web.http.request_share import charge_to
from headrace.web.http.responses import ApiResponse, problem_response
from headrace.web.public import access
from headrace.web.public.deliveries import group_by_name, headers_of, query_of, read_body
from headrace.web.public.results import reply

_DEFAULT_WAIT = 30
_ENDPOINT = "/gateway/{tenant:str}/{solution:str}/{endpoint:str}"


@route(
    [_ENDPOINT, _ENDPOINT + "/{rest:path}"],
    http_method=["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    opt=needs("anyone"),
)
async def call_endpoint(request: Request) -> ApiResponse:
    call = _EndpointCall(request)
    origin = call.headers.get("origin")
    try:
        response = await (call.preflight() if request.method == "OPTIONS" else call.serve())
    except Exception as error:
        response = problem_response(refusal := as_refusal(error))
        if "allow" in refusal.details:
            response.headers["allow"] = refusal.details["allow"]
    response.headers["cache-control"] = response.headers.get("cache-control", "no-store")
    if origin and call.endpoint and call.endpoint.definition.allows(origin):
        access.allow_origin(response, call.headers, call.endpoint.definition.method)
    return response


class _EndpointCall:
    def __init__(self, request: Request) -> None:
        self.request, self.engine, self.headers = request, request.engine, headers_of(request)
        given = request.scope["path_params"]
        self.address: Address = (given["tenant"], given["solution"], given["endpoint"])
        self.cache = self.engine.platform.service(EndpointCache)
        self.endpoint = self.cache.known.get(self.address)
        self._rate_spent_for: object = None

    async def preflight(self) -> ApiResponse:
        self.endpoint = await self.cache.load(self.address)
        return Response(b"", status_code=204)

    async def serve(self) -> ApiResponse:
        """The cached endpoint may be out of date, so it is reloaded before any refusal is final."""
        fresh, started_at = self.endpoint is None, time.monotonic()
        while True:
            if fresh:
                self.endpoint = await self.cache.load(self.address)
            try:
                response = await self._call()
                break
            except StaleTarget:
                fresh = True
            except Refusal:
                if fresh:
                    raise
                fresh = True
        if access.needs_recheck(started_at):
            if isinstance(caller := await access.authenticate(self.request), ExternalCaller):
                self.endpoint = await self.cache.load(self.address)
            self._authorize(caller)
        return response

    async def _may_wait(self) -> bool:
        return await access.still_authorized(self.request, self._authorize)

    async def _call(self) -> ApiResponse:
        request, headers, platform = self.request, self.headers, self.engine.platform
        endpoint, caller = self._authorize(await access.authenticate(request))
        params = self._params(endpoint)
        target = endpoint.target
        charge_to(endpoint.tenant_id)
        rate = endpoint.definition.rate_limit
        if self._rate_spent_for != (endpoint.id, rate):
            await platform.rates.spend(endpoint.id, rate.calls, rate.per)
            self._rate_spent_for = (endpoint.id, rate)
        pairs = query_of(request)
        query = dict(pairs)
        waiting = WaitOptions(wait_seconds(query.pop("wait", _DEFAULT_WAIT)), True, self._may_wait)
        if request.method == "GET":
            payload = group_by_name(pair for pair in pairs if pair[0] != "wait")
        else:
            payload = await read_body(target.version.scope.tenant.id, headers, await request.body())
        request_info = request_context(request.method, headers, query) | {"params": params}
        token = access.caller_id(caller)
        context = (
            caller.context(endpoint, request_info)
            if isinstance(caller, ExternalCaller)
            else by_hand(caller, request=request_info)
        )
        run_request = RunRequest("gateway", payload, context)
        if key := headers.get("idempotency-key"):
            run_request.key = f"{endpoint.id}/{token}/{params!r}/{key}"
        if type(payload) is WithFiles:
            run_request = await save_request_files(self.engine, target, run_request)
        run_request.on_stored = request.forget_body
        del payload
        return reply(platform, await start_run(self.engine, target, run_request, waiting), token)

    def _authorize(
        self, scope: Scope | ExternalCaller
    ) -> tuple[LiveEndpoint, Scope | ExternalCaller]:
        endpoint = self.endpoint
        if isinstance(scope, ExternalCaller):
            return scope.admit(endpoint), scope
        is_own = endpoint and endpoint.tenant_id == scope.tenant.id
        if not (endpoint and is_own and (caller := narrow(scope, endpoint.solution))):
            raise no_such_endpoint()
        caller.require("operator")
        return endpoint, caller

    def _params(self, endpoint: LiveEndpoint) -> dict[str, str]:
        """Read from the path as it was sent, so that a parameter can hold an encoded /."""
        definition, path = endpoint.definition, self.request.scope["raw_path"].decode("latin-1")
        params = definition.match([unquote(part) for part in path.rstrip("/").split("/")[5:]])
        if params is None:
            raise NotFound(f"This endpoint's path is /{self.address[2]}{definition.path}.")
        if self.request.method != definition.method:
            message = f"This endpoint takes {definition.method}."
            refusal = Refusal(message, "method_not_allowed", allow=definition.method)
            refusal.status = 405
            raise refusal
        return params
