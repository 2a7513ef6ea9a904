"""Solutions."""

from litestar import get, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.engine.fields import Config
from headrace.tenants import tenancy
from headrace.tenants.scope import Named
from headrace.web.answers import Answer, Cursor, Limit, Page, answer, page
from headrace.web.guard import needs
from headrace.web.request import Call

S = "/solutions/{solution:str}"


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
    found = [each for each in await tenancy.solutions_of(request.here) if each.id > cursor]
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
        names = {each.slug: each.name for each in await tenancy.solutions_of(request.here)}
        name = names.get(solution, solution)
    return answer(_shown(await tenancy.put_solution(request.here, solution, name)))
