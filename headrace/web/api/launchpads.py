"""LaunchPads."""

from litestar import post, put
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.gateway import launchpads
from headrace.features.gateway.launchpads import LaunchpadFields
from headrace.features.gateway.schemas import LAUNCHPADS, Launchpad, LaunchpadKey
from headrace.web.api.routing import item_path, resource_routes
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.middleware.preconditions import edits

_ONE = item_path(LAUNCHPADS)
ROUTES = resource_routes(LAUNCHPADS, __name__, delete_role="builder")


@put(
    _ONE,
    opt=needs("builder") | edits(editables.LAUNCHPAD),
    accepts=LaunchpadFields,
    returns=Launchpad,
)
async def save_launchpad(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace a LaunchPad. A new one's key is in this answer, and never shown again."""
    key = await launchpads.save_launchpad(request.here, slug, await request.fields(LaunchpadFields))
    return respond(await LAUNCHPADS.read(request.here, slug) | ({"key": key} if key else {}))


@post(_ONE + "/rotate", opt=needs("builder"), returns=LaunchpadKey, status_code=200)
async def rotate_launchpad_key(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Replace a LaunchPad's key. The old one is refused at once."""
    return respond(LaunchpadKey(key=await launchpads.rotate_key(request.here, slug)))
