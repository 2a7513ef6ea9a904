"""Decides whether a flow can serve a gateway endpoint."""

from headrace.base import data
from headrace.base.database import Sql, Transaction
from headrace.engine.flows.document import Document
from headrace.engine.flows.links import links_of

CALLS = "flow_links l JOIN flows f ON f.id = l.flow_id AND l.calls AND f.solution_id = :within"
_SUBFLOWS = Sql(f"""
WITH RECURSIVE below (slug) AS (
    SELECT unnest(CAST(:slugs AS varchar[]))
    UNION SELECT l.slug FROM {CALLS} JOIN below b ON b.slug = f.slug
)
SELECT f.slug, v.document FROM below b JOIN flows f ON f.slug = b.slug AND f.solution_id = :within
JOIN flow_versions v ON v.id = f.deployed_id ORDER BY f.slug
""")


def tagging_step(document: Document) -> str | None:
    steps = document.steps.items()
    return next((name for name, s in steps if s.active and s.type == "set_access_tags"), None)


def run_type_problem(document: Document) -> str | None:
    if (mode := document.settings.run_type.mode) == "parallel":
        return None
    return f"A gateway endpoint answers its caller, so its flow's run_type cannot be '{mode}'."


async def access_tags_problem(tx: Transaction, within: str, document: Document) -> str | None:
    rule = "A gateway endpoint cannot start a flow that holds Set access tags"
    if step := tagging_step(document):
        return f"{rule}: see the step '{step}'."
    if called := [link.slug for link in links_of(document) if link.calls]:
        for slug, encoded in await _SUBFLOWS.all(tx, within=within, slugs=called):
            if tagging_step(Document.model_validate(data.decode(encoded))):
                return f"{rule}: see the subflow '{slug}'."
    return None


async def incompatibility(tx: Transaction, within: str, document: Document) -> str | None:
    """`within` is the Solution's id. Only a flow with subflows costs a query."""
    return run_type_problem(document) or await access_tags_problem(tx, within, document)
