"""A tenant's members and their roles. Nobody can grant or change a role above their own."""

from collections.abc import Mapping
from typing import TypeAlias, cast

from sqlmodel import col, delete, select

from headrace.base.data import Json
from headrace.base.database import Transaction
from headrace.base.errors import Conflict, Forbidden, Invalid, NotFound
from headrace.base.names import is_id, suggest
from headrace.tenants import accounts, audit
from headrace.tenants.grants import OTHERS, ROLES, Grant, Limit, Role, lowest
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Person, Scope
from headrace.tenants.solutions import create_tenant
from headrace.tenants.tables import FormerMember, Invitation, Member, Solution, Tenant, User

Limits: TypeAlias = Mapping[str, Limit]
"""Roles by Solution slug, with the default under OTHERS."""

_NEW_TENANT_LIMIT = (10, 86400)


async def lock_tenant(tx: Transaction, tenant_id: str) -> None:
    """Serialise changes to a tenant's access, so that two owners cannot remove each other."""
    await tx.orm.get(Tenant, tenant_id, with_for_update={"key_share": True})


async def lock_members(scope: Scope, tx: Transaction, role: Role) -> None:
    """Lock the tenant, and check that the caller still has `role` in all of it."""
    scope.require_whole_tenant()
    scope.require(role)
    await lock_tenant(tx, scope.tenant.id)
    if scope.member_id:
        current = await tx.orm.get(Member, (scope.tenant.id, scope.member_id))
        if current is None or current.limits or lowest(current.role, scope.role) != scope.role:
            raise Forbidden("Your role has just been changed.")


def require_rank(scope: Scope, other: Member | Invitation) -> None:
    scope.require(cast(Role, other.role))


def grant_of(holder: Member | Invitation) -> Grant:
    return Grant(cast(Role, holder.role), cast(Limits, holder.limits))


def store_grant(holder: Member | Invitation, grant: Grant) -> None:
    holder.role, holder.limits = grant.role, dict(grant.limits)


async def checked_grant(scope: Scope, tx: Transaction, role: Role, given: Limits) -> Grant:
    """Validate per-Solution roles and key them by Solution id."""
    ids = {slug: key for key, slug in (await _slugs(tx, scope.tenant.id)).items()}
    for slug, limit in given.items():
        if slug not in ids:
            message = f"There is no Solution {slug[:80]!r}.{suggest(slug, ids)}"
            raise Invalid(message, "invalid_role")
        if lowest(limit, role) != limit:
            message = f"A role in a Solution can only be lower: '{limit}' is above '{role}'."
            raise Invalid(message, "invalid_role")
    if given and role == "owner":
        raise Invalid("An owner has that role in every Solution.", "invalid_role")
    if set(given.values()) == {role} and OTHERS not in given:
        message = (
            f"This limits nothing: the other Solutions would get '{role}' too. "
            f"Give '{OTHERS}' the role for those, such as 'none', or leave out 'solutions'."
        )
        raise Invalid(message, "invalid_role")
    return Grant(role, {ids[slug]: limit for slug, limit in given.items()})


async def forget_solution(tx: Transaction, tenant_id: str, solution_id: str) -> None:
    """Remove a deleted Solution from the limits of members and invitations."""
    holders: list[Member | Invitation] = [
        *await tx.orm.exec(select(Member).filter_by(tenant_id=tenant_id)),
        *await tx.orm.exec(select(Invitation).filter_by(tenant_id=tenant_id)),
    ]
    for holder in holders:
        store_grant(holder, grant_of(holder).without(solution_id))


async def _slugs(tx: Transaction, tenant_id: str) -> dict[str, str]:
    query = select(Solution.id, Solution.slug).filter_by(tenant_id=tenant_id).order_by(Solution.id)
    return dict((await tx.orm.exec(query)).all()) | {OTHERS: OTHERS}


async def slugs_by_id(scope: Scope) -> dict[str, str]:
    async with scope.transaction() as tx:
        return await _slugs(tx, scope.tenant.id)


def shown_limits(holder: Member | Invitation, slugs: Mapping[str, str]) -> dict[str, str]:
    return {slug: holder.limits[key] for key, slug in slugs.items() if key in holder.limits}


async def audit_details(tx: Transaction, holder: Member | Invitation) -> dict[str, Json]:
    slugs = await _slugs(tx, str(holder.tenant_id))
    return {"role": holder.role, "solutions": shown_limits(holder, slugs)}


async def members_of(scope: Scope) -> list[tuple[Member, User]]:
    scope.require_whole_tenant()
    query = select(Member, User).join(User).where(Member.tenant_id == scope.tenant.id)
    async with scope.transaction() as tx:
        return [(member, user) for member, user in await tx.orm.exec(query.order_by(User.email))]


async def _load(scope: Scope, tx: Transaction, user_id: str) -> tuple[Member, User]:
    member = await tx.orm.get(Member, (scope.tenant.id, user_id)) if is_id(user_id) else None
    if member is None:
        raise NotFound("There is no such member.")
    return member, await tx.orm.get_one(User, user_id)


async def get_member(scope: Scope, user_id: str) -> tuple[Member, User]:
    scope.require_whole_tenant()
    async with scope.transaction() as tx:
        return await _load(scope, tx, user_id)


async def _refuse_if_last_owner(tx: Transaction, leaver: Member) -> None:
    """If any owner has a password, one such must remain, because a provider can break."""
    query = select(Member).where(Member.tenant_id == leaver.tenant_id, Member.role == "owner")
    others = [each for each in await tx.orm.exec(query) if each.user_id != leaver.user_id]
    if leaver.role == "owner" and not any(
        leaver.provider_only or not o.provider_only for o in others
    ):
        which = "last owner who can sign in with a password" if others else "last owner"
        raise Conflict(f"This is the {which}. Make someone else an owner first.", "last_owner")


async def change_role(
    scope: Scope, user_id: str, role: Role, solutions: Limits
) -> tuple[Member, User]:
    async with scope.transaction() as tx:
        await lock_members(scope, tx, role)
        member, user = await _load(scope, tx, user_id)
        require_rank(scope, member)
        if role != "owner":
            await _refuse_if_last_owner(tx, member)
        was = member.role
        await set_grant(tx, member, await checked_grant(scope, tx, role, solutions))
        await _delete_invitation_to(tx, member, user)
        details = await audit_details(tx, member)
        await audit.record(scope, "change_role", user.email, tx, **details, was=was)
    return member, user


async def set_grant(tx: Transaction, member: Member, grant: Grant) -> None:
    """Also deletes the invitations that they have sent and could no longer send."""
    store_grant(member, grant)
    manages_members = not grant.limits and grant.role in ("admin", "owner")
    may_invite = ROLES[: ROLES.index(grant.role) + 1] if manages_members else ()
    sent = delete(Invitation).filter_by(tenant_id=member.tenant_id, invited_by=member.user_id)
    await tx.orm.exec(sent.where(col(Invitation.role).not_in(may_invite)))


async def _delete_invitation_to(tx: Transaction, member: Member, user: User) -> None:
    """A later decision about a member replaces an invitation that they have not accepted."""
    await tx.orm.exec(delete(Invitation).filter_by(tenant_id=member.tenant_id, email=user.email))


async def remove(scope: Scope, user_id: str) -> None:
    async with scope.transaction() as tx:
        await lock_members(scope, tx, "admin")
        member, user = await _load(scope, tx, user_id)
        require_rank(scope, member)
        await _remove(scope, tx, member, user, "remove_member")


async def leave(scope: Scope) -> None:
    if scope.person is None:
        raise Forbidden("Only a person can leave a tenant, not an API token.", "person_needed")
    async with scope.transaction() as tx:
        await lock_tenant(tx, scope.tenant.id)
        member, user = await _load(scope, tx, scope.person.id)
        await _remove(scope, tx, member, user, "leave_tenant")


async def _remove(scope: Scope, tx: Transaction, member: Member, user: User, action: str) -> None:
    """Their tokens, invitations, personal secrets and provider sign-ins are deleted by cascade."""
    await _refuse_if_last_owner(tx, member)
    tenant_id = scope.tenant.id
    await tx.orm.delete(member)
    await tx.orm.merge(FormerMember(tenant_id=tenant_id, user_id=user.id, subject=member.subject))
    await _delete_invitation_to(tx, member, user)
    elsewhere = (await tx.orm.exec(select(Member).where(Member.user_id == user.id))).first()
    if not elsewhere and not user.platform_admin:
        await accounts.end_other_sign_ins(tx, user.id)
    await audit.record(scope, action, user.email, tx, role=member.role)


def new_member(tenant_id: str, user: User, grant: Grant) -> Member:
    return Member(tenant_id=tenant_id, user_id=user.id, role=grant.role, limits=dict(grant.limits))


async def narrow_to(tx: Transaction, member: Member, invitation: Invitation) -> bool:
    """Leave a member only what their invitation allows too, and say whether that changed them.
    Only `change_role` demotes an owner, because it keeps the last one."""
    before = grant_of(member)
    if member.role != "owner":
        await set_grant(tx, member, before & grant_of(invitation))
    return grant_of(member) != before


async def join(
    platform: Platform, tx: Transaction, tenant: Tenant, user: User, member: Member
) -> None:
    tx.orm.add(member)
    named, role = Named(tenant.id, tenant.slug, tenant.name), cast(Role, member.role)
    scope = Scope(platform, named, role, person=accounts.person_of(user))
    await audit.record(scope, "join_tenant", user.email, tx, **await audit_details(tx, member))


async def create_with_owner(platform: Platform, tx: Transaction, user: User, name: str) -> Named:
    tenant = (await create_tenant(platform, tx, name, signed_up=not user.platform_admin)).tenant
    owner = Member(tenant_id=tenant.id, user_id=user.id, role="owner")
    await join(platform, tx, await tx.orm.get_one(Tenant, tenant.id), user, owner)
    return tenant


def may_create_tenant(platform: Platform, person: Person) -> bool:
    return person.platform_admin or (platform.open_sign_up and not person.only_tenant)


async def create_own_tenant(platform: Platform, person: Person, name: str) -> Named:
    accounts.require_password_sign_in(person)
    if not may_create_tenant(platform, person):
        raise Forbidden("On this server only a platform admin creates tenants.")
    if not person.platform_admin:
        await accounts.throttle(platform, f"found/{person.id}", _NEW_TENANT_LIMIT, "new tenants")
    async with platform.db.service_transaction() as tx:
        accounts.require_proved_address(user := await tx.orm.get_one(User, person.id))
        return await create_with_owner(platform, tx, user, name)
