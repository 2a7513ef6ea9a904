"""Replaying a draft against real runs, and saving a run as a test case."""

import asyncio
from typing import Annotated

from litestar import get, post
from litestar.params import FromPath
from pydantic import Field

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.fields import WHOLE, Config
from headrace.engine.flows import drafts
from headrace.engine.runs.reading import get_run
from headrace.features.replay.case_files import file_name, write_case
from headrace.features.replay.cases import case_of
from headrace.features.replay.report import MAX_RUNS, Report, replay_draft
from headrace.web.api.flows import F
from headrace.web.api.runs import R
from headrace.web.auditing import audited
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, answer, download


class Replaying(Config):
    last: Annotated[int, Field(ge=1, le=MAX_RUNS), WHOLE] = 100
    """How many of the latest real runs."""
    document: dict[str, Json] | None = None
    """A flow document to replay in place of the draft."""


async def report_for(request: Call, slug: str, fields: Replaying) -> Report:
    flow = await drafts.get_flow(request.here, slug)
    document = data.decode(flow.draft) if fields.document is None else fields.document
    return await replay_draft(request.engine, request.here, flow, document, fields.last)


async def case_file(request: Call, run_id: str) -> Answer:
    run = await get_run(request.here, run_id)
    recording = await case_of(request.engine, request.here, run)
    text = await asyncio.to_thread(write_case, recording)
    return download(text, file_name(run.flow, run.id[-8:]), "application/yaml")


@post(
    F + "/replay",
    opt=needs("builder") | audited(None),
    status_code=200,
    takes=Replaying,
    gives=Report,
)
async def replay_flow(request: Call, flow: FromPath[str]) -> Answer:
    """Say what the draft would have done in the last real runs. Nothing is sent or stored."""
    return answer(await report_for(request, flow, await request.fields(Replaying)))


@get(R + "/case", opt=needs("builder"), gives_as="application/yaml")
async def get_case(request: Call, run_id: FromPath[str]) -> Answer:
    """Give an ended run as a test case, for `headrace test`."""
    return await case_file(request, run_id)
