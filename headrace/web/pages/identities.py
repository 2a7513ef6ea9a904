"""Identities: the list, and each one's members, domains and sign-in."""

from typing import Any

from litestar import get, post
from litestar.params import FromPath

from headrace.base.errors import Conflict
from headrace.engine.flows import drafts
from headrace.features.identities import domains, members, store
from headrace.features.identities.fields import IdentityFields, MemberFields, tags_in
from headrace.web.api import identities as api
from headrace.web.api.identities import IDENTITIES, identity_of
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked
from headrace.web.responses import Cursor

_ALL = SOLUTION + "/identities"
_ONE = _ALL + "/{slug:str}"
_PAGE = 50


def _back(request: Call, tab: str, toast: str) -> Page:
    slug = request.path_params["slug"]
    return redirect(request, f"{request.here.path}/identities/{slug}{tab}", toast)


async def _tab(request: Call, name: str, **more: Any) -> Page:
    item = await IDENTITIES.read(request.here, request.path_params["slug"])
    return render(request, f"identities/{name}.html", item=item, **more)


@get(_ALL, opt=needs("viewer") | nav("Identities", "id-card", "Resources", 70))
async def identity_list(request: Call) -> Page:
    return render(request, "identities/list.html", items=await IDENTITIES.list(request.here))


@post(_ALL, opt=needs("admin"))
async def create_identity(request: Call) -> Page:
    typed = await request.typed()
    slug, given = typed["slug"].strip(), checked(IdentityFields, {"name": typed["name"]})
    await store.save_identity(request.here, slug, given, new=True)
    return redirect(request, f"{request.here.path}/identities/{slug}", f"Created {slug}.")


@post(_ONE + "/delete", opt=needs("admin"))
async def remove_identity(request: Call, slug: FromPath[str]) -> Page:
    await IDENTITIES.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/identities", f"Deleted {slug}.")


@get(_ONE, opt=needs("viewer"))
async def identity_members(request: Call, after: Cursor = "") -> Page:
    pool, words = request.here.db, request.query_params.get("q", "").strip()
    found = await members.find_members(
        pool, await identity_of(request), [], after, _PAGE + 1, words
    )
    return await _tab(request, "members", members=found[:_PAGE], more=found[_PAGE:], words=words)


async def _keep_member(request: Call, email: str) -> None:
    typed = await request.typed()
    given = {"name": typed["name"], "tags": tags_in(typed["tags"]), "invite": "invite" in typed}
    await api.keep_member(request, checked(MemberFields, given | {"email": email}))


@post(_ONE + "/members", opt=needs("admin"))
async def add_identity_member(request: Call) -> Page:
    typed, pool = await request.typed(), request.here.db
    email = checked(MemberFields, {"email": typed["email"]}).email
    if await members.member_at(pool, await identity_of(request), email):
        raise Conflict(f"{email} is a member already.", "already_member")
    await _keep_member(request, email)
    return _back(request, "", f"Added {email}.")


@post(_ONE + "/members/{member_id:str}", opt=needs("admin"))
async def change_identity_member(request: Call, member_id: FromPath[str]) -> Page:
    pool = request.here.db
    member = await members.get_member(pool, await identity_of(request), member_id)
    await _keep_member(request, member["email"])
    return _back(request, "", "Saved.")


@post(_ONE + "/members/{member_id:str}/delete", opt=needs("admin"))
async def remove_identity_member(request: Call, member_id: FromPath[str]) -> Page:
    return _back(request, "", f"Removed {(await api.drop_member(request, member_id))['email']}.")


@get(_ONE + "/domains", opt=needs("viewer"))
async def identity_domains(request: Call) -> Page:
    claims = await domains.list_domains(request.here.db, await identity_of(request))
    return await _tab(request, "domains", claims=claims)


@post(_ONE + "/domains", opt=needs("admin"))
async def add_identity_domain(request: Call) -> Page:
    identity, domain = await identity_of(request), api.domain_named((await request.typed())["name"])
    await domains.add_domain(request.here.db, identity, domain)
    return _back(request, "/domains", "Now publish its record.")


@post(_ONE + "/domains/{domain:str}/verify", opt=needs("admin"))
async def verify_identity_domain(request: Call, domain: FromPath[str]) -> Page:
    if not (claim := await api.look_up(request, domain))["verified"]:
        message = f"{claim['domain']} is not verified: DNS does not have the record. "
        raise Conflict(message + "A new one can take some minutes to appear.", "not_verified")
    return _back(request, "/domains", f"{claim['domain']} is verified.")


@post(_ONE + "/domains/{domain:str}/delete", opt=needs("admin"))
async def remove_identity_domain(request: Call, domain: FromPath[str]) -> Page:
    await domains.remove_domain(request.here.db, await identity_of(request), domain)
    return _back(request, "/domains", "Removed.")


@get(_ONE + "/sign-in", opt=needs("viewer"))
async def identity_settings(request: Call) -> Page:
    return await _tab(request, "settings", flows=await drafts.list_flows(request.here))


@post(_ONE + "/sign-in", opt=needs("admin"))
async def change_identity(request: Call, slug: FromPath[str]) -> Page:
    typed = await request.typed()
    await identity_of(request)
    provider = {k: typed[k].strip() or None for k in ("issuer", "client_id", "client_secret")}
    given = {
        "name": typed["name"],
        "sign_in_flow": typed["sign_in_flow"] or None,
        "email_links": "email_links" in typed,
        "oidc": provider if provider["issuer"] else None,
        "return_urls": typed["return_urls"].split(),
    }
    await store.save_identity(request.here, slug, checked(IdentityFields, given))
    return _back(request, "/sign-in", "Saved.")
