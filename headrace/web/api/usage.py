"""Usage."""

from typing import Annotated

from litestar import get
from litestar.di import NamedDependency, Provide
from litestar.params import QueryParameter, SkipValidation
from typing_extensions import TypedDict

from headrace.features.usage.report import Report, Sums, usage_report
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, answer, download


class Day(Sums):
    day: str


class OfFlow(Sums):
    """`flow` is a flow's slug, `agent:` and an Agent's slug, or `builder:` for the Builder."""

    flow: str


class OfModel(Sums):
    model: str


class UsageReport(TypedDict):
    since: str
    until: str
    total: Sums
    days: list[Day]
    flows: list[OfFlow]
    models: list[OfModel]


async def _report(
    request: Call,
    since: Annotated[str, QueryParameter(description="The first day, in UTC: 2027-01-01.")] = "",
    until: Annotated[str, QueryParameter(description="The last day. By default, today.")] = "",
    launchpad: Annotated[str, QueryParameter(description="Only what it started.")] = "",
) -> Report:
    return await usage_report(request.here, since, until, launchpad)


REPORT = {"report": Provide(_report)}
Asked = NamedDependency[SkipValidation[Report]]


def as_csv(report: Report) -> Answer:
    return download(report.csv(), f"usage-{report.days[0]}-{report.days[-1]}.csv", "text/csv")


@get(S + "/usage", opt=needs("viewer"), dependencies=REPORT, gives=UsageReport)
async def get_usage(report: Asked) -> Answer:
    """Add up runs, steps, AI tokens and cost, by default for the last 30 days."""
    return answer(report.public())


@get(S + "/usage.csv", opt=needs("viewer"), dependencies=REPORT, gives_as="text/csv")
async def get_usage_csv(report: Asked) -> Answer:
    """Download usage, with a line for each day and flow."""
    return as_csv(report)
