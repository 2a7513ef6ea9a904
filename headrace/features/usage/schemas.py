"""Response schemas for the usage report."""

from typing_extensions import TypedDict

from headrace.features.usage.report import Sums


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
