"""A flow's Builder tab with its Publish dialog, and the reference of steps and functions."""

from litestar import get, post
from litestar.params import FromPath, FromQuery

from headrace.base import data
from headrace.base.data import Json
from headrace.base.yaml.writer import write_yaml
from headrace.engine.declarations.field_errors import validate
from headrace.engine.declarations.fields import Config
from headrace.engine.flows.catalogue import catalogue
from headrace.engine.flows.drafts import get_flow
from headrace.engine.runs.reading import get_run
from headrace.features.assistant.model import ai_connections
from headrace.features.editor.changes import compare, overlay
from headrace.features.editor.reference import rows_of
from headrace.features.editor.samples import latest_run
from headrace.features.replay.report import Replaying, report_for
from headrace.features.replay.wording import alike, summary
from headrace.web.html.assets import modules_in
from headrace.web.html.rendering import FLOW, SOLUTION, Page, nav, render
from headrace.web.http.request import Request, needs
from headrace.web.pages.flows import flow_context
from headrace.web.shared.documents import findings

BUILDER = FLOW + "/builder"


class Proposed(Config):
    old: dict[str, Json]
    new: dict[str, Json]


@get(BUILDER, opt=needs("viewer"))
async def builder(request: Request, flow: FromPath[str], run: FromQuery[str | None] = None) -> Page:
    """With `run`, the builder opens on that run's data."""
    here, context = request.here, await flow_context(request, flow)
    sample = await (get_run(here, run) if run else latest_run(here, context["flow"].id))
    start = {
        "slug": flow,
        "home": here.path,
        "revision": context["flow"].revision,
        "editable": here.can("builder"),
        "run": sample and sample.id,
        "findings": await findings(here, flow, context["draft"]),
        "catalogue": catalogue(),
    }
    modules = [*modules_in("canvas"), *modules_in("vendor/dagre")]
    context["models"] = await ai_connections(here) if start["editable"] else []
    return render(request, "flows/builder.html", start=start, modules=modules, **context)


@get(BUILDER + "/changes", opt=needs("builder"))
async def changes_to_publish(request: Request, flow: FromPath[str]) -> Page:
    context = await flow_context(request, flow)
    deployed = context["deployed"] and data.decode(context["deployed"].document)
    found = compare(deployed, context["draft"])
    return render(request, "flows/publishing.html", found=found, **context)


@get(BUILDER + "/state", opt=needs("viewer"))
async def flow_state(request: Request, flow: FromPath[str]) -> Page:
    return render(request, "flows/state.html", **await flow_context(request, flow))


@post(BUILDER + "/proposal", opt=needs("builder"))
async def preview_proposal(request: Request, flow: FromPath[str]) -> Page:
    await get_flow(request.here, flow)
    given = await request.fields(Proposed)
    found, drawn = compare(given.old, given.new), overlay(given.old, given.new)
    return render(request, "flows/proposal.html", found=found, drawn=drawn)


@get(SOLUTION + "/reference", opt=needs("viewer") | nav("Reference", "book-open", "Manage", 90))
async def reference(request: Request) -> Page:
    return render(request, "reference.html", rows_of=rows_of, yaml=write_yaml, **catalogue())


@get(BUILDER + "/replay", opt=needs("builder"))
async def replay_to_publish(
    request: Request, flow: FromPath[str], last: FromQuery[int] = 100
) -> Page:
    fields = validate(Replaying, {"last": last})
    report = await report_for(request.engine, request.here, flow, fields)
    message, groups = summary(report), alike(report)
    return render(request, "flows/replay.html", report=report, summary=message, groups=groups)
