"""Summaries of a Solution's flows, for lists and their filters."""

from collections import Counter
from dataclasses import dataclass

import msgspec
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.database import Row, Sql
from headrace.base.names import AGENT
from headrace.engine.runs.reading import STATUS
from headrace.features.monitoring.run_queries import newest_of
from headrace.tenants.scope import Scope

_FLOWS = Sql(f"""
SELECT f.*, v.number, v.document <> f.draft AS differs
FROM flows f LEFT JOIN flow_versions v ON v.id = f.deployed_id
WHERE f.solution_id = :solution_id AND NOT starts_with(f.slug, '{AGENT}') ORDER BY f.name_key
""")
_LAST_RUNS = Sql(f"""
SELECT r.flow_id, r.id, {STATUS} AS status, r.queued_at
FROM unnest(:flows::uuid[]) AS f(id), LATERAL (
    SELECT * FROM runs WHERE trigger <> 'test' AND {newest_of("flow_id", "f.id", 1)}
) AS r LEFT JOIN open_runs o ON o.id = r.id
""")


class _DraftHeader(msgspec.Struct):
    """The top of a draft, read without its steps. A draft may hold anything anywhere."""

    description: Json = None
    labels: Json = None
    trigger: Json = None


_read_header = msgspec.json.Decoder(_DraftHeader, float_hook=str).decode


@dataclass(frozen=True, slots=True)
class FlowSummary:
    id: str
    slug: str
    name: str
    description: str
    labels: list[str]
    trigger: str
    enabled: bool
    paused: bool
    version: int | None
    draft_differs: bool
    edited_at: float
    revision: int

    def matches(self, text: str, label: str) -> bool:
        """Every word of `text` is in the name, slug, description or labels."""
        known = " ".join([self.name, self.slug, self.description, *self.labels]).casefold()
        found = all(word in known for word in text.casefold().split())
        return found and (not label or label in self.labels)


def _text(value: Json) -> str:
    return str(value).strip() if type(value) in (str, int) else ""


def _summary(row: Row) -> FlowSummary:
    header = _read_header(row["draft"])
    labels = header.labels if type(header.labels) is list else [header.labels]
    return FlowSummary(
        row["id"],
        row["slug"],
        row["name"],
        _text(header.description),
        list(dict.fromkeys(filter(None, map(_text, labels[:20])))),
        _text(header.trigger.get("type")) if type(header.trigger) is dict else "",
        row["enabled"],
        row["paused"],
        row["number"],
        bool(row["differs"]),
        row["edited_at"],
        row["revision"],
    )


async def flow_summaries(scope: Scope) -> list[FlowSummary]:
    """Sorted by name."""
    return [_summary(row) for row in await _FLOWS.all(scope.db, solution_id=scope.solution.id)]


class Label(TypedDict):
    name: str
    flows: int
    """How many flows have it."""


def labels_of(flows: list[FlowSummary]) -> list[Label]:
    """Sorted by name."""
    counts = Counter(label for flow in flows for label in flow.labels)
    return [Label(name=name, flows=counts[name]) for name in sorted(counts, key=str.casefold)]


async def last_runs(scope: Scope, flows: list[FlowSummary]) -> dict[str, Row]:
    """By flow id: the `id`, `status` and `queued_at` of its newest run, not counting tests."""
    rows = await _LAST_RUNS.all(scope.db, flows=[flow.id for flow in flows])
    return {row["flow_id"]: row for row in rows}
