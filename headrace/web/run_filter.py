"""The filters of a list of runs. They are the same for the API, the pages and bulk actions."""

from typing import Annotated

from litestar.di import NamedDependency, Provide
from litestar.params import QueryParameter, SkipValidation

from headrace.engine.flows import drafts
from headrace.features.agents.tables import Agent
from headrace.features.monitoring.run_filters import STATUSES, RunFilter
from headrace.web.request import Call

_TIME = "ISO 8601, or a duration back from now such as 24h."
_TEXT = "Text in the title, error or payload; or an id, or its last 8 characters."
_TEST = "`true` for tests of the draft only, `false` for live runs only."


async def flow_id_of(request: Call) -> str:
    """Empty if the path names no flow or Agent."""
    if agent := request.path_params.get("slug"):
        return (await request.here.read(Agent, agent)).flow_id
    slug = request.path_params.get("flow")
    return (await drafts.get_flow(request.here, slug)).id if slug else ""


async def _wanted(
    request: Call,
    status: Annotated[str, QueryParameter(description=f"One of {', '.join(STATUSES)}.")] = "",
    version: Annotated[str, QueryParameter(description="The version's number.")] = "",
    trigger: Annotated[str, QueryParameter(description="What started it; `test` for tests.")] = "",
    since: Annotated[str, QueryParameter(description=f"Queued at or after. {_TIME}")] = "",
    until: Annotated[str, QueryParameter(description=f"Queued before. {_TIME}")] = "",
    q: Annotated[str, QueryParameter(description=_TEXT)] = "",
    parent: Annotated[str, QueryParameter(description="The run that started it.")] = "",
    test: Annotated[str, QueryParameter(description=_TEST)] = "",
) -> RunFilter:
    return RunFilter(
        await flow_id_of(request), status, version, trigger, since, until, q.strip(), parent, test
    )


FILTER = {"wanted": Provide(_wanted)}
Wanted = NamedDependency[SkipValidation[RunFilter]]
