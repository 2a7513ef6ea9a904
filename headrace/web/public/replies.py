"""What a caller who waits for a run is told."""

from litestar import Response

from headrace.base import data
from headrace.base.errors import Refusal
from headrace.engine.declarations import outcomes
from headrace.engine.runs.record import Run
from headrace.tenants.platform import Platform
from headrace.web.http.responses import ApiResponse, problem_response, respond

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
