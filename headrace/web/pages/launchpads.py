"""LaunchPads."""

from typing import Any

from litestar import get, post
from litestar.params import FromPath

from headrace.engine.declarations.field_errors import validate
from headrace.features.gateway import endpoints, launchpads
from headrace.features.gateway.launchpads import LaunchpadFields
from headrace.features.gateway.schemas import LAUNCHPADS
from headrace.features.identities.schemas import identity_choices
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request

_ALL = SOLUTION + "/launchpads"
_ONE = _ALL + "/{slug:str}"


async def _choices(request: Request) -> dict[str, Any]:
    return {
        "endpoints": await endpoints.list_endpoints(request.here),
        "identities": await identity_choices(request.here),
        "gateway_url": endpoints.gateway_url(request.here),
    }


async def _page(request: Request, slug: str, key: str | None = None) -> Page:
    item = await LAUNCHPADS.read(request.here, slug)
    return render(request, "launchpads/one.html", item=item, key=key, **await _choices(request))


async def _given(request: Request) -> LaunchpadFields:
    typed, chosen = await request.form_data(), (await request.form()).getall("endpoints", [])
    given = {"name": typed["name"], "description": typed["description"], "endpoints": chosen}
    return validate(LaunchpadFields, given | {"identity": typed["identity"] or None})


@get(_ALL, opt=needs("viewer") | nav("LaunchPads", "rocket", "Gateway", 20))
async def launchpad_list(request: Request) -> Page:
    items = await LAUNCHPADS.list(request.here)
    return render(request, "launchpads/list.html", items=items, **await _choices(request))


@post(_ALL, opt=needs("builder"), status_code=200)
async def create_launchpad(request: Request) -> Page:
    slug = (await request.form_data())["slug"].strip()
    key = await launchpads.save_launchpad(request.here, slug, await _given(request), new=True)
    page = await _page(request, slug, key)
    page.set_header("hx-push-url", f"{request.here.path}/launchpads/{slug}")
    return page


@get(_ONE, opt=needs("viewer"))
async def launchpad_page(request: Request, slug: FromPath[str]) -> Page:
    return await _page(request, slug)


@post(_ONE, opt=needs("builder"))
async def change_launchpad(request: Request, slug: FromPath[str]) -> Page:
    await LAUNCHPADS.read(request.here, slug)
    await launchpads.save_launchpad(request.here, slug, await _given(request))
    return redirect(request, f"{request.here.path}/launchpads/{slug}", "Saved.")


@post(_ONE + "/rotate", opt=needs("builder"), status_code=200)
async def rotate_launchpad_key(request: Request, slug: FromPath[str]) -> Page:
    return await _page(request, slug, await launchpads.rotate_key(request.here, slug))


@post(_ONE + "/delete", opt=needs("builder"))
async def remove_launchpad(request: Request, slug: FromPath[str]) -> Page:
    await LAUNCHPADS.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/launchpads", f"Deleted {slug}.")
