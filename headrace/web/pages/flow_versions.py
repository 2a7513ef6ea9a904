"""A flow's Versions tab."""

from litestar import get, post
from litestar.params import FromPath, FromQuery

from headrace.engine.flows import publishing
from headrace.features.editor import copies
from headrace.features.editor.changes import compare, overlay
from headrace.features.editor.copies import readable
from headrace.web.html.rendering import FLOW, Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.pages.flows import flow_context
from headrace.web.shared.documents import draft_problems, write_yaml_in_thread

_PAGE_SIZE = 20


@get(FLOW + "/versions", opt=needs("viewer"))
async def version_list(
    request: Request, flow: FromPath[str], before: FromQuery[int | None] = None
) -> Page:
    header = await flow_context(request, flow)
    before = before and min(max(before, 1), 2**30)
    found = await publishing.list_versions(request.here, header["flow"], before, _PAGE_SIZE + 1)
    documents = [readable(request.here, version.document) for version in found]
    rows = [
        (version, compare(old, new))
        for version, new, old in zip(
            found[:_PAGE_SIZE], documents, [*documents[1:], None], strict=False
        )
    ]
    deployed = header["deployed"] and readable(request.here, header["deployed"].document)
    return render(
        request,
        "flows/versions.html",
        rows=rows,
        older=found[_PAGE_SIZE - 1].number if len(found) > _PAGE_SIZE else None,
        before=before,
        pending=compare(deployed, header["draft"]),
        **header,
    )


@get([FLOW + "/versions/{number:int}", FLOW + "/draft"], opt=needs("viewer"))
async def version_page(
    request: Request,
    flow: FromPath[str],
    against: FromQuery[int | None] = None,
    view: FromQuery[str] = "",
) -> Page:
    """A version beside the one before it, or the draft beside what is deployed; 0 for neither."""
    here, header = request.here, await flow_context(request, flow)
    found, number = header["flow"], request.path_params.get("number")
    version = None if number is None else await publishing.get_version(here, found, number)
    new = readable(request.here, version.document) if version else header["draft"]
    if against is None:
        against = number - 1 if number else header["deployed"] and header["deployed"].number
    old = await copies.document_of(here, found, against) if against else None
    changes = compare(old, new)
    newest = await publishing.list_versions(here, found, limit=1)
    return render(
        request,
        "flows/version.html",
        version=version,
        against=against or 0,
        newest=newest[0].number if newest else 0,
        drawn=overlay(old, new) if old else new,
        difference=changes if old else None,
        source=await write_yaml_in_thread(new) if view == "yaml" else None,
        problems=[] if version else await draft_problems(here, flow, new),
        **header,
    )


@post(FLOW + "/versions/{number:int}/deploy", opt=needs("builder"))
async def deploy_version(request: Request, flow: FromPath[str], number: FromPath[int]) -> Page:
    await publishing.deploy(request.here, flow, number)
    to = f"{request.here.path}/flows/{flow}/versions"
    return redirect(request, to, f"Version {number} is deployed.")


@post(FLOW + "/draft/publish", opt=needs("builder"))
async def publish_draft(request: Request, flow: FromPath[str], revision: FromQuery[int]) -> Page:
    version, _ = await publishing.publish(request.here, flow, revision)
    to = f"{request.here.path}/flows/{flow}"
    return redirect(request, to, f"Published version {version.number}.")
