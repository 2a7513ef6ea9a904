"""The flow list."""

from litestar import get

from headrace.engine.flows import drafts
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.rendering import Page, render
from headrace.web.request import Call


@get(SOLUTION + "/flows", opt=needs("viewer") | nav("Flows", "workflow", "Executors", 10))
async def flow_list(request: Call) -> Page:
    return render(request, "flows/list.html", flows=await drafts.list_flows(request.here))
