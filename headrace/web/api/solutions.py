"""Solutions."""

from typing import Annotated

from litestar import delete, get, put
from litestar.params import FromPath, QueryParameter

from headrace.features.administration import deletion, editables
from headrace.features.administration import tenant_schemas as schemas
from headrace.features.retention import pruner
from headrace.tenants import solutions
from headrace.tenants.scope import Named
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

Confirm = Annotated[str, QueryParameter(description="The slug of what is to be deleted.")]


def _serialize(solution: Named) -> schemas.Solution:
    return {"slug": solution.slug, "name": solution.name}


@get("/solutions", opt=needs("viewer"), returns=Page[schemas.Solution])
async def list_solutions(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the Solutions, oldest first."""
    found = [each for each in await solutions.solutions_of(request.here) if each.id > cursor]
    return paginate(found, limit, _serialize, lambda solution: solution.id)


@get(SOLUTION, opt=needs("viewer") | edits(editables.SOLUTION), returns=schemas.Solution)
async def get_solution(request: Request) -> ApiResponse:
    """Read a Solution."""
    return respond(_serialize(request.here.solution))


@put(
    SOLUTION,
    opt=needs("admin") | edits(editables.SOLUTION) | {"makes_solution": True},
    accepts=schemas.SolutionFields,
    returns=schemas.Solution,
)
async def put_solution(request: Request, solution: FromPath[str]) -> ApiResponse:
    """Create or rename a Solution."""
    name = (await request.fields(schemas.SolutionFields)).name
    if name is None:
        names = {each.slug: each.name for each in await solutions.solutions_of(request.here)}
        name = names.get(solution, solution)
    return respond(_serialize(await solutions.put_solution(request.here, solution, name)))


@delete(SOLUTION, opt=needs("admin") | edits(editables.SOLUTION))
async def delete_solution(request: Request, confirm: Confirm = "") -> None:
    """Delete a Solution and all that it holds. Open runs are stopped."""
    await deletion.delete_solution(request.engine, request.here, confirm)


@get(
    SOLUTION + "/retention",
    opt=needs("viewer") | edits(editables.RETENTION),
    returns=schemas.RetentionFields,
)
async def get_retention(request: Request) -> ApiResponse:
    """Read how long runs are kept."""
    here = request.here
    return respond({"days": await pruner.days_of(here.platform, here.solution.id)})


@put(
    SOLUTION + "/retention",
    opt=needs("admin") | edits(editables.RETENTION),
    accepts=schemas.RetentionFields,
    returns=schemas.RetentionFields,
)
async def set_retention(request: Request) -> ApiResponse:
    """Set how long runs are kept. Older ones are deleted from now on."""
    days = (await request.fields(schemas.RetentionFields)).days
    await pruner.set_days(request.here, days)
    return respond({"days": days})
