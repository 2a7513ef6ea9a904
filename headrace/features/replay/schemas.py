"""The request to replay a draft, and the report that answers it."""

from typing import Annotated

from pydantic import Field

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.fields import WHOLE, Config
from headrace.engine.flows import drafts
from headrace.engine.runs.engine import Engine
from headrace.features.replay.report import MAX_RUNS, Report, replay_draft
from headrace.tenants.scope import Scope


class Replaying(Config):
    last: Annotated[int, Field(ge=1, le=MAX_RUNS), WHOLE] = 100
    """How many of the latest real runs."""
    document: dict[str, Json] | None = None
    """A flow document to replay in place of the draft."""


async def report_for(engine: Engine, scope: Scope, slug: str, fields: Replaying) -> Report:
    flow = await drafts.get_flow(scope, slug)
    document = data.decode(flow.draft) if fields.document is None else fields.document
    return await replay_draft(engine, scope, flow, document, fields.last)
