"""Cancel, Retry and Rerun on a run's page, Needs attention, and failed payloads."""

from typing import Literal

from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from headrace.base import data
from headrace.engine.outcomes import RETRIABLE
from headrace.engine.runs import controls, doubts, listing, reading, set_aside
from headrace.engine.runs.doubts import Resolution
from headrace.engine.runs.listing import RunFilter
from headrace.engine.runs.timeline import Focus
from headrace.web.answers import Cursor, download
from headrace.web.formats import exact_json
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.pages.run import RUN, run_context
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call

_PAGE = 20
_SAID = {"happened": "Recorded as done.", "resend": "To be sent again.", "dropped": "Not sent."}


def _to_run(request: Call, run_id: str, toast: str = "") -> Page:
    return redirect(request, f"{request.here.path}/runs/{run_id}", toast)


@post(RUN + "/cancel", opt=needs("operator"))
async def cancel_run(request: Call, run_id: FromPath[str]) -> Page:
    await controls.cancel(request.engine, request.here, run_id)
    return _to_run(request, run_id)


@post(RUN + "/retry", opt=needs("operator"))
async def retry_run(request: Call, run_id: FromPath[str], current: FromQuery[bool] = False) -> Page:
    await controls.retry(request.engine, request.here, run_id, current, request.idempotency_key)
    return _to_run(request, run_id, "Retrying. Finished steps are kept.")


@post(RUN + "/rerun", opt=needs("operator"))
async def rerun_run(request: Call, run_id: FromPath[str]) -> Page:
    run = await controls.rerun(request.engine, request.here, run_id, request.idempotency_key)
    return _to_run(request, run.id, "This is the new run.")


@get(RUN + "/failed-payloads", opt=needs("viewer"))
async def download_failed_payloads(request: Call, run_id: FromPath[str]) -> Response[bytes]:
    run = await reading.get_run(request.here, run_id)
    found = [item async for _, item in set_aside.failed_payloads(request.here, run)]
    return download(exact_json(found, 2), f"failed-payloads-{run.id[-8:]}.json", "application/json")


@get(
    SOLUTION + "/attention",
    opt=needs("viewer") | nav("Needs attention", "circle-question-mark", "Monitoring", 20),
)
async def needs_attention(request: Call, cursor: Cursor = "") -> Page:
    found = await listing.list_runs(
        request.here, RunFilter(status="needs_attention"), _PAGE, cursor
    )
    names = await listing.flow_names(request.here)
    return render(request, "runs/attention.html", runs=found.runs, older=found.next, names=names)


@get(RUN + "/unresolved", opt=needs("viewer"))
async def unresolved_writes(
    request: Call, run_id: FromPath[str], back: FromQuery[Literal["run", "list"]] = "run"
) -> Page:
    run = await reading.get_run(request.here, run_id)
    found = await doubts.doubts_of(request.here, run)
    return render(
        request,
        "runs/unresolved.html",
        **run_context(request, run),
        writes={str(Focus(each.step, each.iteration)): each for each in found[:_PAGE]},
        more=len(found[_PAGE:]),
        may_resend=run.status in RETRIABLE,
        back=back,
    )


@post(RUN + "/resolve", opt=needs("operator"))
async def resolve_write(
    request: Call, run_id: FromPath[str], resolution: FromQuery[Resolution]
) -> Page:
    typed = await request.typed()
    write, text = Focus.read(typed["write"]), typed["output"].strip()
    output = data.parse(text, "The output") if text and resolution == "happened" else None
    run = await doubts.resolve_and_go_on(
        request.engine, request.here, run_id, resolution, output, write.step, write.iteration
    )
    toast = _SAID[resolution] + (" The run goes on." if run.open else "")
    if typed["back"] == "list":
        return redirect(request, f"{request.here.path}/attention", toast)
    return _to_run(request, run_id, toast)
