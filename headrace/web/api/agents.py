"""Agents."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from litestar import get, post, put
from litestar.params import FromPath, QueryParameter
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import publishing
from headrace.engine.flows.tables import FlowVersion
from headrace.engine.runs.reading import WaitOptions
from headrace.features.agents import running, store, tables
from headrace.features.agents.definition import Definition
from headrace.tenants.scope import Scope
from headrace.web.api.run_shapes import RunSummary
from headrace.web.api.runs import started
from headrace.web.auditing import audited
from headrace.web.guard import needs
from headrace.web.request import Call, wait_seconds
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Page, Wait, answer

Revision = Annotated[int | None, QueryParameter(description="The draft's revision as last seen.")]


class Agent(ResourceShape):
    name: str
    draft: Json
    revision: int
    edited_at: datetime
    edited_by: str


class Standing(Agent):
    """`version` is the one that runs use. `problems` keep the draft from being published."""

    version: int | None
    draft_differs: bool
    problems: list[Json]


class AgentVersion(TypedDict):
    number: int
    definition: Json
    created_at: datetime
    created_by: str


class Task(Config):
    input: Json
    """What the Agent is asked."""


def _shown(scope: Scope, agent: tables.Agent) -> dict[str, Json]:
    plain = dump_row(agent, ("name", "revision", "edited_at", "edited_by"))
    return plain | {"draft": data.decode(agent.draft)}


AGENTS = ResourceApi(tables.Agent, _shown, Agent, deletes="builder", remove=store.delete)
list_agents, delete_agent = AGENTS.routes()[::2]
_VERSION = AGENTS.one + "/versions/{number:int}"


async def standing(scope: Scope, slug: str) -> dict[str, Json]:
    item, flow = await AGENTS.read(scope, slug), await store.flow_named(scope, slug)
    async with scope.transaction() as tx:
        problems = await store.check(scope, tx, slug, item["draft"])
        deployed = await tx.orm.get(FlowVersion, flow.deployed_id) if flow.deployed_id else None
    return item | {
        "version": deployed and deployed.number,
        "draft_differs": bool(deployed and store.written_in(deployed) != item["draft"]),
        "problems": [*map(asdict, problems)],
    }


def version_shown(version: FlowVersion) -> AgentVersion:
    return AgentVersion(
        number=version.number or 0,
        definition=store.written_in(version),
        created_at=to_datetime(version.created_at),
        created_by=version.created_by,
    )


@get(AGENTS.one, opt=needs("viewer"), gives=Standing)
async def get_agent(request: Call, slug: FromPath[str]) -> Answer:
    """Read one Agent, with its draft's problems and what uses it."""
    return answer(await standing(request.here, slug))


@put(AGENTS.one, opt=needs("builder"), takes=Definition, gives=Standing)
async def save_agent(request: Call, slug: FromPath[str], revision: Revision = None) -> Answer:
    """Create an Agent or replace its draft."""
    await store.save(request.here, slug, await request.fields(Definition), revision)
    return answer(await standing(request.here, slug))


@post(AGENTS.one + "/publish", opt=needs("builder"), gives=Standing)
async def publish_agent(request: Call, slug: FromPath[str], revision: Revision = None) -> Answer:
    """Freeze the draft as the next version, which new runs then use."""
    await store.publish(request.here, slug, revision)
    return answer(await standing(request.here, slug), 201)


@get(AGENTS.one + "/versions", opt=needs("viewer"), gives=Page[AgentVersion])
async def list_agent_versions(request: Call, slug: FromPath[str]) -> Answer:
    """List an Agent's versions, newest first."""
    found = await publishing.list_versions(request.here, await store.flow_named(request.here, slug))
    return answer({"items": [*map(version_shown, found)], "next": None})


@post(_VERSION + "/deploy", opt=needs("builder"), gives=Standing, status_code=200)
async def deploy_agent(request: Call, slug: FromPath[str], number: FromPath[int]) -> Answer:
    """Make new runs use this version. The draft stays as it is."""
    await store.deploy(request.here, slug, number)
    return answer(await standing(request.here, slug))


@post(AGENTS.one + "/test", opt=needs("builder"), status_code=202, takes=Task, gives=RunSummary)
async def try_agent(request: Call, slug: FromPath[str], wait: Wait = 0) -> Answer:
    """Run the draft. Its tools really run."""
    task, patience = await request.fields(Task), WaitOptions(wait_seconds(wait))
    run = await running.try_draft(request.engine, request.here, slug, task.input, patience)
    return started(run, wait)


@post(
    AGENTS.one + "/runs",
    opt=needs("operator") | audited(None),
    status_code=202,
    takes=Task,
    gives=RunSummary,
)
async def run_agent(request: Call, slug: FromPath[str], wait: Wait = 0) -> Answer:
    """Run the published Agent. The run's output is its answer. Honours Idempotency-Key."""
    task, patience = await request.fields(Task), WaitOptions(wait_seconds(wait))
    key = request.idempotency_key
    run = await running.run_published(request.engine, request.here, slug, task.input, key, patience)
    return started(run, wait)
