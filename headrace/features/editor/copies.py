"""New flows: blank, imported, duplicated, or made from a template in headrace/examples."""

from functools import cache
from itertools import count

from sqlmodel import select

from headrace.base import data
from headrace.base.data import Json
from headrace.base.discovery import PACKAGE_ROOT
from headrace.base.errors import NotFound
from headrace.base.names import checked_name, free_slug
from headrace.base.problems import Problem
from headrace.engine.flows import drafts, publishing
from headrace.engine.flows.document import Document
from headrace.engine.flows.links import links_of
from headrace.engine.flows.plain_credentials import masked_flow
from headrace.engine.flows.source import read_document
from headrace.engine.flows.tables import Flow
from headrace.features.fact_bases.bases import create_fact_base
from headrace.features.files.stores import get_or_create_store
from headrace.tenants.scope import Scope

_FOLDER = PACKAGE_ROOT / "examples"


@cache
def examples() -> dict[str, dict[str, Json]]:
    return {path.stem: read_document(path.read_bytes()) for path in sorted(_FOLDER.glob("*.yaml"))}


def example(slug: str) -> dict[str, Json]:
    if slug not in examples():
        raise NotFound(f"There is no template {slug[:80]!r}.")
    return examples()[slug]


_MAX_BASE_NAME = 180
"""Leaves room in a name for "(copy)" and a number."""


async def create_flow(
    scope: Scope, document: dict[str, Json], name: str | None = None
) -> tuple[Flow, list[Problem]]:
    """Create a flow. If `name` is taken it is refused; the document's own name gets a number."""
    query = select(Flow.slug, Flow.name_key).where(Flow.solution_id == scope.solution.id)
    async with scope.transaction() as tx:
        taken = dict((await tx.orm.exec(query)).all())
    if name is None:
        name = _free_name(drafts.name_of(document, "Untitled"), set(taken.values()))
    name = checked_name(name)
    named = {"name": name} | document | {"name": name}
    return await drafts.save_draft(scope, free_slug(name, taken, "flow"), named, revision=0)


async def from_template(scope: Scope, slug: str) -> tuple[Flow, list[Problem]]:
    """Also creates the File Stores and Fact Bases that the template names. A missing Connection
    needs credentials, so it stays a problem of the draft."""
    for link in links_of(Document.model_validate(document := example(slug))):
        if link.kind == "file store":
            await get_or_create_store(scope, link.slug)
        elif link.kind == "fact base":
            await create_fact_base(scope, link.slug)
    return await create_flow(scope, document)


def _free_name(name: str, taken: set[str]) -> str:
    if name.casefold() not in taken:
        return name
    numbered = (f"{name[: _MAX_BASE_NAME + 10]} {number}" for number in count(2))
    return next(each for each in numbered if each.casefold() not in taken)


async def duplicate(
    scope: Scope, slug: str, version: int | None = None, name: str | None = None
) -> tuple[Flow, list[Problem]]:
    """A copy of the draft, or of a version, as the draft of a new flow."""
    flow = await drafts.get_flow(scope, slug)
    document = await document_of(scope, flow, version)
    return await create_flow(
        scope, document | {"name": f"{flow.name[:_MAX_BASE_NAME]} (copy)"}, name
    )


async def document_of(scope: Scope, flow: Flow, version: int | None) -> dict[str, Json]:
    frozen = None if version is None else await publishing.get_version(scope, flow, version)
    return readable(scope, frozen.document if frozen else flow.draft)


def readable(scope: Scope, stored: bytes) -> dict[str, Json]:
    """A flow's document. Only those who may edit it see the credentials that are typed into it."""
    document = data.decode(stored)
    return dict(document if scope.can("builder") else masked_flow(document))
