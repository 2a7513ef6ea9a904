"""Solutions."""

from typing import Annotated

from litestar import delete, get, put
from litestar.params import FromPath, QueryParameter
from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.features.administration import deletion
from headrace.features.retention import pruner
from headrace.tenants import solutions
from headrace.tenants.scope import Named
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

S = "/solutions/{solution:str}"
Confirm = Annotated[str, QueryParameter(description="The slug of what is to be deleted.")]


class RetentionFields(Config):
    days: int = Field(ge=1, le=pruner.MOST_DAYS)
    """How long a run is kept after it has ended."""


class SolutionFields(Config):
    name: str | None = None
    """Without it, a Solution keeps its name, and a new one is named after its slug."""


class Solution(TypedDict):
    slug: str
    name: str


def _shown(solution: Named) -> Solution:
    return {"slug": solution.slug, "name": solution.name}


@get("/solutions", opt=needs("viewer"), gives=Page[Solution])
async def list_solutions(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the Solutions, oldest first."""
    found = [each for each in await solutions.solutions_of(request.here) if each.id > cursor]
    return page(found, limit, _shown, lambda solution: solution.id)


@get(S, opt=needs("viewer"), gives=Solution)
async def get_solution(request: Call) -> Answer:
    """Read a Solution."""
    return answer(_shown(request.here.solution))


@put(S, opt=needs("admin") | {"makes_solution": True}, takes=SolutionFields, gives=Solution)
async def put_solution(request: Call, solution: FromPath[str]) -> Answer:
    """Create or rename a Solution."""
    name = (await request.fields(SolutionFields)).name
    if name is None:
        names = {each.slug: each.name for each in await solutions.solutions_of(request.here)}
        name = names.get(solution, solution)
    return answer(_shown(await solutions.put_solution(request.here, solution, name)))


@delete(S, opt=needs("admin"))
async def delete_solution(request: Call, confirm: Confirm = "") -> None:
    """Delete a Solution and all that it holds. Open runs are stopped."""
    await deletion.delete_solution(request.engine, request.here, confirm)


@get(S + "/retention", opt=needs("viewer"), gives=RetentionFields)
async def get_retention(request: Call) -> Answer:
    """Read how long runs are kept."""
    here = request.here
    return answer({"days": await pruner.days_of(here.platform, here.solution.id)})


@put(S + "/retention", opt=needs("admin"), takes=RetentionFields, gives=RetentionFields)
async def set_retention(request: Call) -> Answer:
    """Set how long runs are kept. Older ones are deleted from now on."""
    days = (await request.fields(RetentionFields)).days
    await pruner.set_days(request.here, days)
    return answer({"days": days})
