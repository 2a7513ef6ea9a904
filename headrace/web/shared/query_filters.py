"""Query parameters that filter runs, the audit log, usage and State values."""

from datetime import date
from typing import Annotated

from litestar.di import NamedDependency, Provide
from litestar.params import QueryParameter, SkipValidation

from headrace.base.errors import Invalid
from headrace.engine.flows import drafts
from headrace.features.agents.tables import Agent
from headrace.features.monitoring.run_filters import STATUSES, RunFilter
from headrace.features.usage.report import Report, usage_report
from headrace.tenants import audit
from headrace.web.http.request import Request

_TIME = "ISO 8601, or a duration back from now such as 24h."
_TEXT = "Text in the title, error or payload; or an id, or its last 8 characters."
_TEST = "`true` for tests of the draft only, `false` for live runs only."


async def flow_id_of(request: Request) -> str:
    """Empty if the path names no flow or Agent."""
    if agent := request.path_params.get("slug"):
        return (await request.here.read(Agent, agent)).flow_id
    slug = request.path_params.get("flow")
    return (await drafts.get_flow(request.here, slug)).id if slug else ""


async def _run_filter(
    request: Request,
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


RUN_FILTER = {"wanted": Provide(_run_filter)}
RunQuery = NamedDependency[SkipValidation[RunFilter]]


async def _usage_report(
    request: Request,
    since: Annotated[str, QueryParameter(description="The first day, in UTC: 2027-01-01.")] = "",
    until: Annotated[str, QueryParameter(description="The last day. By default, today.")] = "",
    launchpad: Annotated[str, QueryParameter(description="Only what it started.")] = "",
) -> Report:
    return await usage_report(request.here, since, until, launchpad)


USAGE_REPORT = {"report": Provide(_usage_report)}
RequestedUsage = NamedDependency[SkipValidation[Report]]


StateFlow = Annotated[str, QueryParameter(description="A flow's slug. Left out: the shared keys.")]
ForTests = Annotated[bool, QueryParameter(description="The keys that tests use.")]
KeySearch = Annotated[str, QueryParameter(description="Text in the key.")]
Key = Annotated[str, QueryParameter(description="The key.")]


def _day(name: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Invalid(f"'{name}' is a day such as 2027-01-05.", "invalid_time") from None


async def _audit_filter(
    action: Annotated[str, QueryParameter(description="Such as `publish_flow`.")] = "",
    within: Annotated[str, QueryParameter(description="A Solution's slug.")] = "",
    q: Annotated[str, QueryParameter(description="Part of the actor or the target.")] = "",
    since: Annotated[str, QueryParameter(description="The first day, in UTC.")] = "",
    until: Annotated[str, QueryParameter(description="The last day, in UTC.")] = "",
) -> audit.Filter:
    return audit.Filter(action, within, q.strip(), _day("since", since), _day("until", until))


AUDIT_FILTER = {"wanted": Provide(_audit_filter)}
AuditQuery = NamedDependency[SkipValidation[audit.Filter]]
