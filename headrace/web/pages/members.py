"""Settings: members, invitations and single sign-on."""

from collections.abc import Mapping

from litestar import get, post
from litestar.params import FromPath

from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import editables
from headrace.features.administration import member_schemas as schemas
from headrace.tenants import invitations, members, single_sign_on
from headrace.tenants.grants import OTHERS
from headrace.tenants.scope import ROLES
from headrace.tenants.solutions import solutions_of
from headrace.web.html.rendering import Page, nav, redirect, render
from headrace.web.http.request import WHOLE_TENANT, Request, needs
from headrace.web.middleware.preconditions import edits
from headrace.web.pages.settings import SETTINGS, TENANT_ADMIN

_OWNER = needs("owner") | WHOLE_TENANT
_MEMBER = SETTINGS + "/members/{member_id:str}"
_INVITATION = SETTINGS + "/invitations/{invitation_id:str}"
_PROVIDER = SETTINGS + "/single-sign-on"


def _roles(posted: Mapping[str, str]) -> dict[str, Json]:
    """A role in one Solution is posted as `in:SLUG`. Unless the whole tenant is chosen, a Solution
    for which nothing is chosen is closed."""
    role = posted["role"]
    if posted["reach"] == "tenant":
        return {"role": role}
    chosen = {k.removeprefix("in:"): v for k, v in posted.items() if k.startswith("in:") and v}
    solutions = {slug: role if limit == "same" else limit for slug, limit in chosen.items()}
    return {"role": role, "solutions": {OTHERS: "none"} | solutions}


def _back(request: Request, toast: str, tab: str = "members") -> Page:
    return redirect(request, f"{request.here.path}/settings/{tab}", toast)


async def _render(request: Request, template: str, **context: object) -> Page:
    solutions = {each.slug: each.name for each in await solutions_of(request.here)}
    roles = list(filter(request.here.can, ROLES))
    name = f"settings/{template}.html"
    return render(request, name, 200, solutions=solutions, roles=roles, **context)


async def _list(request: Request, unsent: Json = None) -> Page:
    here = request.here
    slugs, invited = (await members.slugs_by_id(here), await invitations.invitations_of(here))
    return await _render(
        request,
        "members",
        members=[schemas.serialize_member(*each, slugs) for each in await members.members_of(here)],
        invitations=[schemas.serialize_invitation(each, slugs) for each in invited],
        now=to_datetime(here.platform.clock.now()),
        unsent=unsent,
    )


async def _after_sending(request: Request, sent: dict[str, Json]) -> Page:
    if sent["not_sent"]:
        return await _list(request, sent)
    return _back(request, f"The invitation is sent to {sent['email']}.")


@get(SETTINGS + "/members", opt=TENANT_ADMIN | nav("Members", "users", "Settings", 40))
async def member_list(request: Request) -> Page:
    return await _list(request)


@post(SETTINGS + "/invitations", opt=TENANT_ADMIN, status_code=200)
async def invite_member(request: Request) -> Page:
    posted = await request.form_data()
    fields = validate(schemas.InvitationFields, _roles(posted) | {"email": posted["email"]})
    return await _after_sending(request, await schemas.invite(request.here, fields))


@post(_INVITATION + "/resend", opt=TENANT_ADMIN, status_code=200)
async def resend_invitation(request: Request, invitation_id: FromPath[str]) -> Page:
    renewed = await invitations.resend(request.here, invitation_id)
    return await _after_sending(request, await schemas.deliver_invitation(request.here, *renewed))


@post(_INVITATION + "/revoke", opt=TENANT_ADMIN)
async def revoke_invitation(request: Request, invitation_id: FromPath[str]) -> Page:
    await invitations.revoke(request.here, invitation_id)
    return _back(request, "The invitation is revoked.")


@get(_MEMBER, opt=TENANT_ADMIN | edits(editables.MEMBER))
async def member_page(request: Request, member_id: FromPath[str]) -> Page:
    found = await members.get_member(request.here, member_id)
    member = schemas.serialize_member(*found, await members.slugs_by_id(request.here))
    return await _render(request, "member", member=member)


@post(_MEMBER, opt=TENANT_ADMIN | edits(editables.MEMBER))
async def change_role(request: Request, member_id: FromPath[str]) -> Page:
    await members.get_member(request.here, member_id)
    fields = validate(schemas.RoleFields, _roles(await request.form_data()))
    await members.change_role(request.here, member_id, fields.role, fields.solutions)
    own = member_id == request.person.id
    return redirect(request, "/account", "Saved.") if own else _back(request, "Saved.")


@post(_MEMBER + "/remove", opt=TENANT_ADMIN | edits(editables.MEMBER))
async def remove_member(request: Request, member_id: FromPath[str]) -> Page:
    await members.remove(request.here, member_id)
    return _back(request, "The member is removed.")


@get(
    _PROVIDER,
    opt=_OWNER
    | edits(editables.SINGLE_SIGN_ON)
    | nav("Single sign-on", "fingerprint-pattern", "Settings", 45),
)
async def single_sign_on_settings(request: Request) -> Page:
    settings = await single_sign_on.settings_of(request.here)
    addresses = schemas.provider_urls(request.here)
    return render(request, "settings/single_sign_on.html", settings=settings, addresses=addresses)


@post(_PROVIDER, opt=_OWNER | edits(editables.SINGLE_SIGN_ON))
async def save_single_sign_on(request: Request) -> Page:
    posted = await request.form_data()
    given = {name: value.strip() for name, value in posted.items() if value.strip()}
    domains = {"domains": posted["domains"].replace(",", " ").split()}
    fields = validate(single_sign_on.ProviderFields, given | domains)
    await single_sign_on.save(request.here, fields)
    return _back(request, "Saved.", "single-sign-on")


@post(_PROVIDER + "/delete", opt=_OWNER | edits(editables.SINGLE_SIGN_ON))
async def delete_single_sign_on(request: Request) -> Page:
    await single_sign_on.remove(request.here)
    return _back(request, "Single sign-on is removed.", "single-sign-on")
