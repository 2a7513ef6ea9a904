"""Gateway endpoints and LaunchPads."""

from contextlib import suppress
from typing import Any, get_args

from litestar import get, post
from litestar.params import FromPath

from headrace.base.errors import Conflict
from headrace.engine.declarations.field_errors import validate
from headrace.engine.declarations.inputs import Input
from headrace.engine.flows import drafts
from headrace.features.administration import editables
from headrace.features.gateway import endpoints, launchpads
from headrace.features.gateway.definition import Definition, Method
from headrace.features.gateway.launchpads import LaunchpadFields, load_launchpads
from headrace.features.gateway.openapi import describe
from headrace.features.gateway.schemas import LAUNCHPADS
from headrace.features.identities.fields import split_tags
from headrace.features.identities.schemas import identity_choices
from headrace.web.html.rendering import SOLUTION, Page, nav, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.curl import WITH_KEY, WITH_TOKEN, curl_command

ENDPOINT = SOLUTION + "/endpoints/{slug:str}"
_LAUNCHPADS = SOLUTION + "/launchpads"
_LAUNCHPAD = _LAUNCHPADS + "/{slug:str}"


async def _endpoint_choices(request: Request) -> dict[str, Any]:
    flows = await drafts.list_flows(request.here)
    names = {flow.slug: flow.name for flow in flows}
    return {
        "names": names,
        "published": {flow.slug for flow in flows if flow.deployed_id},
        "flows": sorted(names.items(), key=lambda pair: pair[1].casefold()),
        "identities": await identity_choices(request.here),
        "methods": [(method, method) for method in get_args(Method)],
    }


async def _save_endpoint(request: Request, slug: str, new: bool) -> Page:
    posted = await request.form_data()
    given = {key: posted[key] for key in ("flow", "method", "path", "description")}
    more = {
        "cors_origins": posted["cors_origins"].replace(",", " ").split(),
        "identity": posted["identity"] or None,
        "tags": split_tags(posted["tags"]),
        "rate_limit": {"calls": posted["calls"], "per": posted["per"]},
    }
    await endpoints.save_endpoint(request.here, slug, validate(Definition, given | more), new)
    message = f"Created {slug}." if new else "Saved."
    return redirect(request, f"{request.here.path}/endpoints/{slug}", message)


async def _inputs(request: Request, definition: Definition) -> list[Input]:
    with suppress(Conflict):  # The flow is not published.
        deployed = await request.engine.versions.deployed(request.here, definition.flow)
        return list(deployed.version.trigger.payload_fields)
    return []


async def _curl(request: Request, slug: str, definition: Definition, credential: str) -> str:
    url = endpoints.url_of(request.here, slug, definition)
    for name in definition.parameters:
        url = url.replace(f"{{{name}}}", name.upper())
    return curl_command(definition.method, url, credential, await _inputs(request, definition))


@get(SOLUTION + "/endpoints", opt=needs("viewer") | nav("Endpoints", "plug-zap", "Gateway", 10))
async def endpoint_list(request: Request) -> Page:
    return render(
        request,
        "endpoints/list.html",
        endpoints=await endpoints.list_endpoints(request.here),
        gateway_url=endpoints.gateway_url(request.here),
        **await _endpoint_choices(request),
    )


@post(SOLUTION + "/endpoints", opt=needs("builder"))
async def create_endpoint(request: Request) -> Page:
    return await _save_endpoint(request, (await request.form_data())["slug"].strip(), new=True)


@get(ENDPOINT, opt=needs("viewer") | edits(editables.ENDPOINT))
async def endpoint_page(request: Request, slug: FromPath[str]) -> Page:
    here = request.here
    definition, choices = await endpoints.get_endpoint(here, slug), await _endpoint_choices(request)
    return render(
        request,
        "endpoints/endpoint.html",
        slug=slug,
        definition=definition,
        url=endpoints.url_of(here, slug, definition),
        curl=await _curl(request, slug, definition, WITH_TOKEN),
        inputs=await _inputs(request, definition),
        launchpads=[each for each in await load_launchpads(here) if slug in each.endpoints],
        **choices,
    )


@post(ENDPOINT, opt=needs("builder") | edits(editables.ENDPOINT))
async def change_endpoint(request: Request, slug: FromPath[str]) -> Page:
    return await _save_endpoint(request, slug, new=False)


@post(ENDPOINT + "/delete", opt=needs("builder") | edits(editables.ENDPOINT))
async def remove_endpoint(request: Request, slug: FromPath[str]) -> Page:
    await endpoints.delete_endpoint(request.here, slug)
    return redirect(request, f"{request.here.path}/endpoints", f"Deleted {slug}.")


@get(SOLUTION + "/gateway/openapi.json", opt=needs("viewer"))
async def download_description(request: Request) -> ApiResponse:
    described = await describe(request.engine.versions, request.here)
    headers = {"content-disposition": 'attachment; filename="openapi.json"'}
    return respond(described, headers=headers)


async def _launchpad_choices(request: Request) -> dict[str, Any]:
    return {
        "endpoints": await endpoints.list_endpoints(request.here),
        "identities": await identity_choices(request.here),
        "gateway_url": endpoints.gateway_url(request.here),
    }


async def _launchpad_page(request: Request, slug: str, key: str | None = None) -> Page:
    here = request.here
    named = {"solution_id": here.solution.id, "slug": slug}
    request.revision = await editables.LAUNCHPAD.read_revision(here.db, named)
    item = await LAUNCHPADS.read(here, slug)
    choices = await _launchpad_choices(request)
    offered = {
        name: each for name, each in choices["endpoints"].items() if name in item["endpoints"]
    }
    by_key = next(((name, each) for name, each in offered.items() if not each.tags), None)
    curl = by_key and await _curl(request, *by_key, WITH_KEY)
    return render(
        request, "launchpads/one.html", item=item, key=key, offered=offered, curl=curl, **choices
    )


async def _launchpad_fields(request: Request) -> LaunchpadFields:
    posted, chosen = await request.form_data(), (await request.form()).getall("endpoints", [])
    given = {"name": posted["name"], "description": posted["description"], "endpoints": chosen}
    return validate(LaunchpadFields, given | {"identity": posted["identity"] or None})


@get(_LAUNCHPADS, opt=needs("viewer") | nav("LaunchPads", "rocket", "Gateway", 20))
async def launchpad_list(request: Request) -> Page:
    items = await LAUNCHPADS.list(request.here)
    return render(request, "launchpads/list.html", items=items, **await _launchpad_choices(request))


@post(_LAUNCHPADS, opt=needs("builder"), status_code=200)
async def create_launchpad(request: Request) -> Page:
    slug = (await request.form_data())["slug"].strip()
    fields = await _launchpad_fields(request)
    key = await launchpads.save_launchpad(request.here, slug, fields, new=True)
    page = await _launchpad_page(request, slug, key)
    page.set_header("hx-push-url", f"{request.here.path}/launchpads/{slug}")
    return page


@get(_LAUNCHPAD, opt=needs("viewer"))
async def launchpad_page(request: Request, slug: FromPath[str]) -> Page:
    return await _launchpad_page(request, slug)


@post(_LAUNCHPAD, opt=needs("builder") | edits(editables.LAUNCHPAD))
async def change_launchpad(request: Request, slug: FromPath[str]) -> Page:
    await LAUNCHPADS.read(request.here, slug)
    await launchpads.save_launchpad(request.here, slug, await _launchpad_fields(request))
    return redirect(request, f"{request.here.path}/launchpads/{slug}", "Saved.")


@post(_LAUNCHPAD + "/rotate", opt=needs("builder"), status_code=200)
async def rotate_launchpad_key(request: Request, slug: FromPath[str]) -> Page:
    return await _launchpad_page(request, slug, await launchpads.rotate_key(request.here, slug))


@post(_LAUNCHPAD + "/delete", opt=needs("builder") | edits(editables.LAUNCHPAD))
async def remove_launchpad(request: Request, slug: FromPath[str]) -> Page:
    await LAUNCHPADS.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/launchpads", f"Deleted {slug}.")
