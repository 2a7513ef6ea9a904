"""Drafts, versions and a flow's switches."""

from dataclasses import asdict

from litestar import Response, delete, get, post, put
from litestar.params import FromPath, FromQuery

from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.times import to_datetime
from headrace.engine.dispatch import webhooks
from headrace.engine.flows import drafts, publishing
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.features.editor import schemas
from headrace.features.editor.copies import readable
from headrace.features.monitoring import flow_list
from headrace.web.api.routing import FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import (
    ApiResponse,
    Cursor,
    Limit,
    Page,
    paginate,
    respond,
    single_page,
)
from headrace.web.shared.documents import read_document_in_thread, write_yaml_in_thread


async def status_response(request: Request, flow: Flow) -> ApiResponse:
    versions = await publishing.deployed_numbers(request.here, [flow])
    return respond(schemas.serialize_flow(flow, versions))


async def _document(
    request: Request, encoded: bytes, headers: dict[str, str] | None = None
) -> ApiResponse:
    document = readable(request.here, encoded)
    if "yaml" in request.headers.get("accept", ""):
        text = (await write_yaml_in_thread(document)).encode()
        return Response(text, media_type="application/yaml", headers=headers)
    return respond(document, headers=headers)


def _etag(flow: Flow) -> dict[str, str]:
    return {"etag": f'"{flow.revision}"'}


def if_match_revision(request: Request) -> int | None:
    """The revision that the caller has seen, from If-Match."""
    if request.headers.get("if-match", "*") == "*":
        return None
    return _number(request.headers["if-match"].removeprefix("W/").strip('"'), "If-Match")


def _number(text: str, what: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Invalid(f"{what} is not one that this server gave out.")
    return int(text)


@get(SOLUTION + "/flows", opt=needs("viewer"), returns=Page[schemas.FlowStatus])
async def list_flows(
    request: Request, label: FromQuery[str] = "", cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List the flows by slug; with `label`, those whose draft has it."""
    ids = None
    if label:
        summaries = await flow_list.flow_summaries(request.here)
        ids = [each.id for each in summaries if label in each.labels]
    found = await drafts.list_flows(request.here, cursor, limit + 1, ids)
    versions = await publishing.deployed_numbers(request.here, found)
    return paginate(
        found, limit, lambda flow: schemas.serialize_flow(flow, versions), lambda flow: flow.slug
    )


@get(SOLUTION + "/labels", opt=needs("viewer"), returns=Page[flow_list.Label])
async def list_labels(request: Request) -> ApiResponse:
    """List the labels that the flows' drafts have, by name, in one page."""
    return single_page(flow_list.labels_of(await flow_list.flow_summaries(request.here)))


@put(FLOW, opt=needs("builder"), accepts=Document, returns=schemas.Saved)
async def save_flow(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Save the draft, from JSON or YAML. With If-Match, only over that revision."""
    document = await read_document_in_thread(await request.body())
    if request.headers.get("if-match") == "*":
        await drafts.get_flow(request.here, flow)
    revision = if_match_revision(request)
    saved, problems = await drafts.save_draft(request.here, flow, document, revision)
    body = {"problems": [asdict(each) for each in problems], "revision": saved.revision}
    return respond(body, headers=_etag(saved))


@get(FLOW, opt=needs("viewer"), returns=Document)
async def get_flow(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Read the draft, as JSON or (by Accept) YAML. The ETag is its revision."""
    found = await drafts.get_flow(request.here, flow)
    return await _document(request, found.draft, _etag(found))


@get(FLOW + "/status", opt=needs("viewer"), returns=schemas.FlowStatus)
async def get_flow_status(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Read the deployed version and the switches."""
    return await status_response(request, await drafts.get_flow(request.here, flow))


@delete(FLOW, opt=needs("builder"))
async def delete_flow(request: Request, flow: FromPath[str]) -> None:
    """Delete a flow with its versions and runs. Refused while a run is open. With If-Match, only
    if the draft has that revision."""
    await drafts.delete_flow(request.here, flow, if_match_revision(request))


@post(FLOW + "/publish", opt=needs("builder"), returns=schemas.Published)
async def publish_flow(
    request: Request, flow: FromPath[str], if_changed: FromQuery[bool] = False
) -> ApiResponse:
    """Check the draft, freeze it as the next version and deploy that. With `if_changed`, a draft
    that is already deployed makes no new version."""
    revision = if_match_revision(request)
    version, problems = await publishing.publish(request.here, flow, revision, if_changed)
    return respond({"version": version.number, "problems": [asdict(p) for p in problems]}, 201)


@post(FLOW + "/enable", opt=needs("builder"), status_code=200, returns=schemas.FlowStatus)
async def enable_flow(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Let the trigger start runs."""
    return await status_response(request, await publishing.set_enabled(request.here, flow, True))


@post(FLOW + "/disable", opt=needs("builder"), status_code=200, returns=schemas.FlowStatus)
async def disable_flow(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Stop the trigger from starting runs. Open runs go on."""
    return await status_response(request, await publishing.set_enabled(request.here, flow, False))


@get(FLOW + "/versions", opt=needs("viewer"), returns=Page[schemas.Version])
async def list_versions(
    request: Request, flow: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List the versions, newest first."""
    found = await drafts.get_flow(request.here, flow)
    before = _number(cursor, "The cursor") if cursor else None
    versions = await publishing.list_versions(request.here, found, before, limit + 1)

    def serialize(version: FlowVersion) -> dict[str, Json]:
        return {
            "version": version.number,
            "deployed": version.id == found.deployed_id,
            "published_at": to_datetime(version.created_at),
            "published_by": version.created_by,
        }

    return paginate(versions, limit, serialize, lambda version: str(version.number))


@get(FLOW + "/versions/{number:int}", opt=needs("viewer"), returns=Document)
async def get_version(request: Request, flow: FromPath[str], number: FromPath[int]) -> ApiResponse:
    """Read a version's document."""
    found = await drafts.get_flow(request.here, flow)
    version = await publishing.get_version(request.here, found, number)
    return await _document(request, version.document)


@post(
    FLOW + "/versions/{number:int}/deploy",
    opt=needs("builder"),
    status_code=200,
    returns=schemas.FlowStatus,
)
async def deploy_version(
    request: Request, flow: FromPath[str], number: FromPath[int]
) -> ApiResponse:
    """Make new runs use this version. The draft stays as it is."""
    return await status_response(request, await publishing.deploy(request.here, flow, number))


@post(FLOW + "/webhook/reveal", opt=needs("builder"), status_code=200, returns=schemas.Webhook)
async def reveal_webhook(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Show the webhook's address and signing secret."""
    found = await drafts.get_flow(request.here, flow)
    return respond(webhooks.webhook_of(request.here, found))


@post(FLOW + "/webhook/rotate", opt=needs("builder"), status_code=200, returns=schemas.Webhook)
async def rotate_webhook(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Replace the signing secret. The old one stops working at once."""
    rotated = await webhooks.rotate_webhook(request.here, flow)
    return respond(webhooks.webhook_of(request.here, rotated))
