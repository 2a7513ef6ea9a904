"""What the Builder may read: its own Solution, as the person who asked."""

from headrace.base.data import Json, to_text
from headrace.base.errors import Invalid, NotFound
from headrace.engine.ai.messages import Tool
from headrace.engine.runs.reading import get_run
from headrace.web.assistants.operations import LOOKUPS, Operation
from headrace.web.guard import TENANT_HEADER
from headrace.web.request import Call


class ApiLookups:
    def __init__(self, request: Call, offered: dict[str, Operation]) -> None:
        self._request, self._operations = request, {name: offered[name] for name in LOOKUPS}
        self.tools = [
            Tool(each.name, each.description, each.schema(without="solution"))
            for each in self._operations.values()
        ]

    async def call(self, name: str, arguments: dict[str, Json]) -> str:
        request, operation = self._request, self._operations.get(name)
        if operation is None:
            raise NotFound(f"There is no tool {name[:80]!r}.")
        if "solution" in arguments:
            raise Invalid("The Builder works in its own Solution only.")
        if "solution" in operation.places:
            arguments = arguments | {"solution": request.here.solution.slug}
        if "run_id" in arguments:  # the person may also see runs of other Solutions
            await get_run(request.here, to_text(arguments["run_id"]))
        names = ("authorization", "cookie", TENANT_HEADER)
        credentials = {key: request.headers[key] for key in names if key in request.headers}
        return await operation.call(request, credentials, arguments)
