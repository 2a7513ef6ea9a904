"""New flows from a document, a template or another flow; and what differs between versions."""

from dataclasses import asdict

from litestar import get, post
from litestar.params import FromPath, FromQuery
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.problems import Problem
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import drafts
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow
from headrace.features.editor import copies
from headrace.features.editor.changes import Changes, compare
from headrace.features.editor.examples import examples
from headrace.web.api.flows import F
from headrace.web.api.solutions import S
from headrace.web.documents import read_document_aside
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Page, answer


class CopyFields(Config):
    name: str | None = None
    """Without it, the original's name with "(copy)"."""
    version: int | None = None
    """Without it, the draft is copied."""


class Created(TypedDict):
    slug: str
    name: str
    problems: list[Problem]


class Template(TypedDict):
    slug: str
    document: Json


def _created(flow: Flow, problems: list[Problem]) -> Answer:
    return answer(Created(slug=flow.slug, name=flow.name, problems=problems), 201)


@post(S + "/flows", opt=needs("builder"), takes=Document, gives=Created)
async def import_flow(request: Call) -> Answer:
    """Make a new flow from JSON or YAML. It replaces none: a name that is taken gets a number."""
    document = await read_document_aside(await request.body())
    return _created(*await copies.create_flow(request.here, document))


@post(F + "/duplicate", opt=needs("builder"), takes=CopyFields, gives=Created)
async def duplicate_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Copy the draft or a version to a new flow, with its own webhook address and secret."""
    fields = await request.fields(CopyFields)
    return _created(*await copies.duplicate(request.here, flow, fields.version, fields.name))


@get(F + "/changes", opt=needs("viewer"), gives=Changes)
async def compare_versions(
    request: Call, flow: FromPath[str], old: FromQuery[int], new: FromQuery[int | None] = None
) -> Answer:
    """List what changed from version `old` to version `new`, or else to the draft."""
    found = await drafts.get_flow(request.here, flow)
    sides = [await copies.document_of(request.here, found, number) for number in (old, new)]
    return answer(asdict(compare(*sides)))


@get("/templates", opt=needs("viewer"), gives=Page[Template])
async def list_templates() -> Answer:
    """List the example flows. Import a template's document to use it."""
    items = [Template(slug=slug, document=document) for slug, document in examples().items()]
    return answer({"items": items, "next": None})
