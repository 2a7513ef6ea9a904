"""Drafts, versions and a flow's switches."""

from dataclasses import asdict

from litestar import Response, delete, get, post, put
from litestar.params import FromPath, FromQuery
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.problems import Problem
from headrace.base.times import to_datetime
from headrace.engine.dispatch import webhook_secrets
from headrace.engine.flows import drafts, publishing
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.features.editor.copies import readable
from headrace.features.monitoring import flow_list
from headrace.web.api.solutions import S
from headrace.web.documents import read_document_aside, write_yaml_aside
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

F = S + "/flows/{flow:str}"


class FlowStatus(TypedDict):
    slug: str
    name: str
    enabled: bool
    paused: bool
    version: int | None
    revision: int
    edited_at: Moment
    edited_by: str


class Saved(TypedDict):
    problems: list[Problem]
    revision: int


class Published(TypedDict):
    version: int
    problems: list[Problem]


class Version(TypedDict):
    version: int
    deployed: bool
    published_at: Moment
    published_by: str


class Webhook(TypedDict):
    url: str
    secret: str


def _summary(flow: Flow, versions: dict[str, int | None]) -> dict[str, Json]:
    return dump_row(flow, FlowStatus.__annotations__) | {"version": versions.get(flow.id)}


async def status_of(request: Call, flow: Flow) -> Answer:
    return answer(_summary(flow, await publishing.deployed_numbers(request.here, [flow])))


async def _document(request: Call, encoded: bytes, headers: dict[str, str] | None = None) -> Answer:
    document = readable(request.here, encoded)
    if "yaml" in request.headers.get("accept", ""):
        text = (await write_yaml_aside(document)).encode()
        return Response(text, media_type="application/yaml", headers=headers)
    return answer(document, headers=headers)


def _etag(flow: Flow) -> dict[str, str]:
    return {"etag": f'"{flow.revision}"'}


def seen_revision(request: Call) -> int | None:
    """The revision that the caller has seen, from If-Match."""
    if request.headers.get("if-match", "*") == "*":
        return None
    return _number(request.headers["if-match"].removeprefix("W/").strip('"'), "If-Match")


def _number(text: str, what: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Invalid(f"{what} is not one that this server gave out.")
    return int(text)


@get(S + "/flows", opt=needs("viewer"), gives=Page[FlowStatus])
async def list_flows(
    request: Call, label: FromQuery[str] = "", cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List the flows by slug; with `label`, those whose draft has it."""
    ids = None
    if label:
        summaries = await flow_list.flow_summaries(request.here)
        ids = [each.id for each in summaries if label in each.labels]
    found = await drafts.list_flows(request.here, cursor, limit + 1, ids)
    versions = await publishing.deployed_numbers(request.here, found)
    return page(found, limit, lambda flow: _summary(flow, versions), lambda flow: flow.slug)


@get(S + "/labels", opt=needs("viewer"), gives=Page[flow_list.Label])
async def list_labels(request: Call) -> Answer:
    """List the labels that the flows' drafts have, by name, in one page."""
    return answer(
        {"items": flow_list.labels_of(await flow_list.flow_summaries(request.here)), "next": None}
    )


@put(F, opt=needs("builder"), takes=Document, gives=Saved)
async def save_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Save the draft, from JSON or YAML. With If-Match, only over that revision."""
    document = await read_document_aside(await request.body())
    if request.headers.get("if-match") == "*":
        await drafts.get_flow(request.here, flow)
    saved, problems = await drafts.save_draft(request.here, flow, document, seen_revision(request))
    told = {"problems": [asdict(each) for each in problems], "revision": saved.revision}
    return answer(told, headers=_etag(saved))


@get(F, opt=needs("viewer"), gives=Document)
async def get_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Read the draft, as JSON or (by Accept) YAML. The ETag is its revision."""
    found = await drafts.get_flow(request.here, flow)
    return await _document(request, found.draft, _etag(found))


@get(F + "/status", opt=needs("viewer"), gives=FlowStatus)
async def get_flow_status(request: Call, flow: FromPath[str]) -> Answer:
    """Read the deployed version and the switches."""
    return await status_of(request, await drafts.get_flow(request.here, flow))


@delete(F, opt=needs("builder"))
async def delete_flow(request: Call, flow: FromPath[str]) -> None:
    """Delete a flow with its versions and runs. Refused while a run is open."""
    await drafts.delete_flow(request.here, flow)


@post(F + "/publish", opt=needs("builder"), gives=Published)
async def publish_flow(
    request: Call, flow: FromPath[str], if_changed: FromQuery[bool] = False
) -> Answer:
    """Check the draft, freeze it as the next version and deploy that. With `if_changed`, a draft
    that is already deployed makes no new version."""
    revision = seen_revision(request)
    version, problems = await publishing.publish(request.here, flow, revision, if_changed)
    return answer({"version": version.number, "problems": [asdict(p) for p in problems]}, 201)


@post(F + "/enable", opt=needs("builder"), status_code=200, gives=FlowStatus)
async def enable_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Let the trigger start runs."""
    return await status_of(request, await publishing.set_enabled(request.here, flow, True))


@post(F + "/disable", opt=needs("builder"), status_code=200, gives=FlowStatus)
async def disable_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Stop the trigger from starting runs. Open runs go on."""
    return await status_of(request, await publishing.set_enabled(request.here, flow, False))


@get(F + "/versions", opt=needs("viewer"), gives=Page[Version])
async def list_versions(
    request: Call, flow: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List the versions, newest first."""
    found = await drafts.get_flow(request.here, flow)
    before = _number(cursor, "The cursor") if cursor else None
    versions = await publishing.list_versions(request.here, found, before, limit + 1)

    def shown(version: FlowVersion) -> dict[str, Json]:
        return {
            "version": version.number,
            "deployed": version.id == found.deployed_id,
            "published_at": to_datetime(version.created_at),
            "published_by": version.created_by,
        }

    return page(versions, limit, shown, lambda version: str(version.number))


@get(F + "/versions/{number:int}", opt=needs("viewer"), gives=Document)
async def get_version(request: Call, flow: FromPath[str], number: FromPath[int]) -> Answer:
    """Read a version's document."""
    found = await drafts.get_flow(request.here, flow)
    return await _document(
        request, (await publishing.get_version(request.here, found, number)).document
    )


@post(F + "/versions/{number:int}/deploy", opt=needs("builder"), status_code=200, gives=FlowStatus)
async def deploy_version(request: Call, flow: FromPath[str], number: FromPath[int]) -> Answer:
    """Make new runs use this version. The draft stays as it is."""
    return await status_of(request, await publishing.deploy(request.here, flow, number))


@post(F + "/webhook/reveal", opt=needs("builder"), status_code=200, gives=Webhook)
async def reveal_webhook(request: Call, flow: FromPath[str]) -> Answer:
    """Show the webhook's address and signing secret."""
    return answer(
        webhook_secrets.webhook_of(request.here, await drafts.get_flow(request.here, flow))
    )


@post(F + "/webhook/rotate", opt=needs("builder"), status_code=200, gives=Webhook)
async def rotate_webhook(request: Call, flow: FromPath[str]) -> Answer:
    """Replace the signing secret. The old one stops working at once."""
    rotated = await webhook_secrets.rotate_webhook(request.here, flow)
    return answer(webhook_secrets.webhook_of(request.here, rotated))
