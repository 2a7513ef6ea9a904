"""Saving Identities, and finding one by its public address."""

from contextlib import suppress

from sqlmodel import col, delete, select, update

from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, InvalidField, NotFound
from headrace.base.names import checked_slug, in_words, is_slug
from headrace.engine.flows.breaks import saving
from headrace.engine.flows.tables import Flow
from headrace.features.identities.fields import IdentityFields, Provider
from headrace.features.identities.tables import Identity, IdentityMember, IdentitySignIn
from headrace.tenants import oidc
from headrace.tenants.access import tenant_of
from headrace.tenants.connections.store import credentials_needed
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Scope

_SOLUTION = Sql("""
SELECT s.id, s.slug, s.name, t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name
FROM tenants t JOIN solutions s ON s.tenant_id = t.id WHERE t.slug = :tenant AND s.slug = :solution
""")
_RECORD_ERROR = Sql("""
UPDATE identities SET trouble = :trouble, trouble_at = clock_now(), trouble_run = :run_id
WHERE id = :id
""")


def public_path(scope: Scope) -> str:
    """Where the pages for a Solution's end users start."""
    return f"/go/{scope.tenant.slug}/{scope.solution.slug}"


def sign_in_path(scope: Scope, slug: str) -> str:
    return f"{public_path(scope)}/id/{slug}"


def sign_in_url(scope: Scope, identity: Identity) -> str:
    return scope.platform.base_url + sign_in_path(scope, identity.slug)


def no_such_page() -> NotFound:
    return NotFound("There is no page at this address.")


async def scope_at(platform: Platform, tenant: str, solution: str) -> Scope:
    """A scope for loading what a public address names. Never use it as `request.here`."""
    named = is_slug(tenant) and is_slug(solution)
    row = named and await _SOLUTION.first(platform.db.pool, tenant=tenant, solution=solution)
    if not row:
        raise no_such_page()
    return Scope(platform, tenant_of(row), "viewer", Named(*row[:3]))


async def lock_identity(scope: Scope, tx: Transaction, slug: str | None) -> None:
    """Keep an Identity that is about to be referenced from being deleted in this transaction."""
    if slug is not None and await scope.find(tx, Identity, slug, lock=True) is None:
        message = f"there is no Identity {slug[:80]!r} in this Solution."
        raise InvalidField("identity", message, "unknown_identity")


async def save_identity(scope: Scope, slug: str, given: IdentityFields, new: bool = False) -> None:
    """Create or replace; with `new`, only create."""
    provider = given.oidc and await _with_canonical_issuer(scope, slug, given.oidc)
    async with saving(scope, Identity, slug) as joined, joined.transaction() as tx:
        row = await scope.find(tx, Identity, checked_slug(slug))
        if row and new:
            raise Conflict(f"There is already an Identity '{slug}'.", "slug_taken")
        row = row or Identity(solution_id=scope.solution.id, slug=slug)
        if (named := given.sign_in_flow) not in (None, row.sign_in_flow):
            if (flow := await scope.find(tx, Flow, str(named), lock=True)) is None:
                message = f"there is no flow {str(named)[:80]!r} in this Solution."
                raise InvalidField("sign_in_flow", message, "unknown_flow")
            if not flow.enabled:
                raise InvalidField(
                    "sign_in_flow", f"publish and enable '{named}' first.", "not_enabled"
                )
        row.name, row.sign_in_flow = given.name or in_words(slug), named
        had_links, had_provider = row.email_links, (row.issuer, row.client_id)
        row.email_links, row.return_urls = given.email_links, given.return_urls
        _set_provider(scope, row, provider)
        row.trouble = row.trouble_at = row.trouble_run = None
        tx.orm.add(row)
        await tx.orm.flush()
        if had_links and not row.email_links:
            await _end_sign_ins(tx, row, "email")
        if had_provider != (row.issuer, row.client_id):
            # A subject means nothing at another provider or client.
            members = update(IdentityMember).where(col(IdentityMember.identity_id) == row.id)
            tied = members.where(col(IdentityMember.subject).is_not(None))
            await tx.orm.exec(tied.values(issuer=None, subject=None))
            await _end_sign_ins(tx, row, "oidc")


async def _end_sign_ins(tx: Transaction, identity: Identity, method: str) -> None:
    members = select(IdentityMember.id).where(IdentityMember.identity_id == identity.id)
    created = col(IdentitySignIn.member_id).in_(members), col(IdentitySignIn.method) == method
    await tx.orm.exec(delete(IdentitySignIn).where(*created))


async def _with_canonical_issuer(scope: Scope, slug: str, given: Provider) -> Provider:
    """Take the issuer from the provider's discovery document. A stored issuer is not looked up
    again, so that other settings can be changed while the provider is down."""
    with suppress(NotFound):
        if (await scope.read(Identity, slug)).issuer == given.issuer:
            return given
    described = await oidc.discover(scope.network, given.issuer)
    return given.model_copy(update={"issuer": described["issuer"]})


def _set_provider(scope: Scope, row: Identity, given: Provider | None) -> None:
    if given is None:
        row.issuer, row.client_id, row.client_secret = None, "", None
        return
    if given.client_secret is not None:
        row.client_secret = scope.platform.cipher.seal(given.client_secret)
    elif row.client_secret is None:
        raise InvalidField("oidc.client_secret", "give the client's secret.", "credentials_needed")
    elif given.issuer != row.issuer:
        raise credentials_needed(["oidc.client_secret"])
    row.issuer, row.client_id = given.issuer, given.client_id


async def record_error(
    scope: Scope, identity: Identity, message: str, run_id: str | None = None
) -> None:
    """Store a sign-in failure, to be shown on the Identity's page."""
    text = message[:1000].replace("\0", "")
    await _RECORD_ERROR.all(scope.db, id=identity.id, trouble=text, run_id=run_id)
