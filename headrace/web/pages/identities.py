"""Identities: the list, and each one's members, domains and sign-in."""

from typing import Any

from litestar import get, post
from litestar.params import FromPath

from headrace.base.errors import Conflict
from headrace.engine.declarations.field_errors import validate
from headrace.engine.flows import drafts
from headrace.features.administration import editables
from headrace.features.identities import domains, members, schemas, store
from headrace.features.identities.fields import IdentityFields, MemberFields, split_tags
from headrace.features.identities.tables import Identity
from headrace.web.html.rendering import SOLUTION, Page, nav, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import Cursor
from headrace.web.middleware.preconditions import edits

_ALL = SOLUTION + "/identities"
_ONE = _ALL + "/{slug:str}"
_PAGE_SIZE = 50


def _back(request: Request, tab: str, toast: str) -> Page:
    slug = request.path_params["slug"]
    return redirect(request, f"{request.here.path}/identities/{slug}{tab}", toast)


async def _tab(request: Request, name: str, **more: Any) -> Page:
    item = await schemas.IDENTITIES.read(request.here, request.path_params["slug"])
    return render(request, f"identities/{name}.html", item=item, **more)


@get(_ALL, opt=needs("viewer") | nav("Identities", "id-card", "Resources", 70))
async def identity_list(request: Request) -> Page:
    revisions = await editables.IDENTITY.read_revisions(request.here.db, request.here.solution.id)
    items = await schemas.IDENTITIES.list(request.here)
    return render(request, "identities/list.html", items=items, revisions=revisions)


@post(_ALL, opt=needs("admin"))
async def create_identity(request: Request) -> Page:
    posted = await request.form_data()
    slug, given = (posted["slug"].strip(), validate(IdentityFields, {"name": posted["name"]}))
    await store.save_identity(request.here, slug, given, new=True)
    return redirect(request, f"{request.here.path}/identities/{slug}", f"Created {slug}.")


@post(_ONE + "/delete", opt=needs("admin") | edits(editables.IDENTITY))
async def remove_identity(request: Request, slug: FromPath[str]) -> Page:
    await schemas.IDENTITIES.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/identities", f"Deleted {slug}.")


@get(_ONE, opt=needs("viewer"))
async def identity_members(request: Request, after: Cursor = "") -> Page:
    pool, words = request.here.db, request.query_params.get("q", "").strip()
    identity = await request.resource(Identity)
    found = await members.find_members(pool, identity, [], after, _PAGE_SIZE + 1, words)
    page, more = found[:_PAGE_SIZE], found[_PAGE_SIZE:]
    return await _tab(request, "members", members=page, more=more, words=words)


async def _save_member(request: Request, email: str) -> None:
    posted = await request.form_data()
    given = {
        "name": posted["name"],
        "tags": split_tags(posted["tags"]),
        "invite": "invite" in posted,
    }
    identity = await request.resource(Identity)
    fields = validate(MemberFields, given | {"email": email})
    await schemas.save_member(request.here, identity, fields)


@post(_ONE + "/members", opt=needs("admin"))
async def add_identity_member(request: Request) -> Page:
    posted, pool = await request.form_data(), request.here.db
    email = validate(MemberFields, {"email": posted["email"]}).email
    if await members.find_by_email(pool, await request.resource(Identity), email):
        raise Conflict(f"{email} is a member already.", "already_member")
    await _save_member(request, email)
    return _back(request, "", f"Added {email}.")


@post(_ONE + "/members/{member_id:str}", opt=needs("admin") | edits(editables.IDENTITY_MEMBER))
async def change_identity_member(request: Request, member_id: FromPath[str]) -> Page:
    member = await members.get_member(request.here.db, await request.resource(Identity), member_id)
    await _save_member(request, member["email"])
    return _back(request, "", "Saved.")


@post(
    _ONE + "/members/{member_id:str}/delete", opt=needs("admin") | edits(editables.IDENTITY_MEMBER)
)
async def remove_identity_member(request: Request, member_id: FromPath[str]) -> Page:
    identity = await request.resource(Identity)
    member = await schemas.delete_member(request.here, identity, member_id)
    return _back(request, "", f"Removed {member['email']}.")


@get(_ONE + "/domains", opt=needs("viewer"))
async def identity_domains(request: Request) -> Page:
    claims = await domains.list_domains(request.here.db, await request.resource(Identity))
    return await _tab(request, "domains", claims=claims)


@post(_ONE + "/domains", opt=needs("admin"))
async def add_identity_domain(request: Request) -> Page:
    identity = await request.resource(Identity)
    domain = schemas.parse_domain((await request.form_data())["name"])
    await domains.add_domain(request.here.db, identity, domain)
    return _back(request, "/domains", "Now publish its record.")


@post(_ONE + "/domains/{domain:str}/verify", opt=needs("admin"))
async def verify_identity_domain(request: Request, domain: FromPath[str]) -> Page:
    identity = await request.resource(Identity)
    if not (claim := await schemas.check_domain(request.here, identity, domain))["verified"]:
        message = f"{claim['domain']} is not verified: DNS does not have the record. "
        raise Conflict(message + "A new one can take some minutes to appear.", "not_verified")
    return _back(request, "/domains", f"{claim['domain']} is verified.")


@post(_ONE + "/domains/{domain:str}/delete", opt=needs("admin"))
async def remove_identity_domain(request: Request, domain: FromPath[str]) -> Page:
    await domains.remove_domain(request.here.db, await request.resource(Identity), domain)
    return _back(request, "/domains", "Removed.")


@get(_ONE + "/sign-in", opt=needs("viewer") | edits(editables.IDENTITY))
async def identity_settings(request: Request) -> Page:
    return await _tab(request, "settings", flows=await drafts.list_flows(request.here))


@post(_ONE + "/sign-in", opt=needs("admin") | edits(editables.IDENTITY))
async def change_identity(request: Request, slug: FromPath[str]) -> Page:
    posted = await request.form_data()
    await request.resource(Identity)
    provider = {k: posted[k].strip() or None for k in ("issuer", "client_id", "client_secret")}
    given = {
        "name": posted["name"],
        "sign_in_flow": posted["sign_in_flow"] or None,
        "email_links": "email_links" in posted,
        "oidc": provider if provider["issuer"] else None,
        "return_urls": posted["return_urls"].split(),
    }
    await store.save_identity(request.here, slug, validate(IdentityFields, given))
    return _back(request, "/sign-in", "Saved.")
