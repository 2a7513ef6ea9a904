"""Cancel, Retry and Rerun on a run's page, and failed payloads."""

from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from headrace.base.errors import Conflict
from headrace.engine.controls import run_actions
from headrace.engine.runs import reading
from headrace.features.monitoring import failed_items
from headrace.web.html.filters import exact_json
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import download
from headrace.web.pages.run import RUN, run_context


def _to_run(request: Request, run_id: str, toast: str = "") -> Page:
    return redirect(request, f"{request.here.path}/runs/{run_id}", toast)


@post(RUN + "/cancel", opt=needs("operator"))
async def cancel_run(request: Request, run_id: FromPath[str]) -> Page:
    await run_actions.cancel(request.engine, request.here, run_id)
    return _to_run(request, run_id)


@post(RUN + "/retry", opt=needs("operator"))
async def retry_run(
    request: Request, run_id: FromPath[str], current: FromQuery[bool] = False
) -> Page:
    await run_actions.retry(request.engine, request.here, run_id, current, request.idempotency_key)
    return _to_run(request, run_id, "Retrying. Finished steps are kept.")


@post(RUN + "/rerun", opt=needs("operator"))
async def rerun_run(request: Request, run_id: FromPath[str]) -> Page:
    run = await run_actions.rerun(request.engine, request.here, run_id, request.idempotency_key)
    return _to_run(request, run.id, "This is the new run.")


@get(RUN + "/failed-payloads", opt=needs("viewer"))
async def download_failed_payloads(request: Request, run_id: FromPath[str]) -> Response[bytes]:
    run = await reading.get_run(request.here, run_id)
    found = [item async for _, item in failed_items.failed_payloads(request.here, run)]
    return download(exact_json(found, 2), f"failed-payloads-{run.id[-8:]}.json", "application/json")


@get(RUN + "/edited-steps", opt=needs("viewer"))
async def edited_steps(request: Request, run_id: FromPath[str]) -> Page:
    run, edited, refusal = await reading.get_run(request.here, run_id), [], ""
    try:
        edited = await run_actions.edits_since(request.engine, request.here, run)
    except Conflict as conflict:
        refusal = conflict.message
    shared = run_context(request, run)
    return render(request, "runs/retry_current.html", **shared, edited=edited, refusal=refusal)
