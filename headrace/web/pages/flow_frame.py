"""What the header of a flow's five tabs needs."""

from typing import Any

from headrace.engine.flows import drafts
from headrace.engine.flows.tables import FlowVersion
from headrace.features.editor.copies import readable
from headrace.web.http.request import Request


async def flow_context(request: Request, slug: str) -> dict[str, Any]:
    """For a template that extends flows/base.html."""
    here = request.here
    flow = await drafts.get_flow(here, slug)
    async with here.transaction() as tx:
        deployed = await tx.orm.get(FlowVersion, flow.deployed_id) if flow.deployed_id else None
    return {
        "flow": flow,
        "flow_path": f"{here.path}/flows/{flow.slug}",
        "draft": readable(here, flow.draft),
        "deployed": deployed,
        "draft_differs": deployed is not None and deployed.document != flow.draft,
    }
