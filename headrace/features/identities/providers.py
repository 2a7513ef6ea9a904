"""Sign-in to an Identity through its OpenID Connect provider."""

from headrace.base.database import Executor, Row, Sql
from headrace.base.emails import is_email
from headrace.base.errors import Forbidden
from headrace.features.identities.members import admit
from headrace.features.identities.store import no_such_page, sign_in_url
from headrace.features.identities.tables import Identity
from headrace.tenants.oidc import Provider, VerifiedUser
from headrace.tenants.scope import Scope

_BY_SUBJECT = Sql("""
SELECT * FROM identity_members
WHERE identity_id = :identity AND issuer = :issuer AND subject = :subject
""")
_LINK_SUBJECT = Sql("""
UPDATE identity_members
SET issuer = :issuer, subject = :subject, name = coalesce(nullif(name, ''), :name)
WHERE id = :id AND (issuer IS DISTINCT FROM :issuer OR subject = :subject) RETURNING *
""")


def redirect_uri(scope: Scope, identity: Identity) -> str:
    return f"{sign_in_url(scope, identity)}/callback"


def provider_of(scope: Scope, identity: Identity) -> Provider:
    if identity.issuer is None or identity.client_secret is None:
        raise no_such_page()
    secret = scope.platform.cipher.open(identity.client_secret)
    return Provider(identity.issuer, identity.client_id, secret, redirect_uri(scope, identity))


async def member_for_proof(db: Executor, identity: Identity, proof: VerifiedUser) -> Row:
    """A verified address ties a member to the provider's subject, once. An address can pass to
    someone else, so from then on only the subject counts."""
    who = {"issuer": proof.issuer, "subject": proof.subject}
    if member := await _BY_SUBJECT.first(db, identity=identity.id, **who):
        return member
    if not (proof.email_verified and is_email(proof.email)):
        message = "The provider gave no verified email address, so it is not known who you are."
        raise Forbidden(message, "email_not_verified")
    found = await admit(db, identity, proof.email)
    if (member := await _LINK_SUBJECT.first(db, id=found["id"], name=proof.name, **who)) is None:
        message = f"{proof.email} signs in here with another account of this provider."
        raise Forbidden(message, "other_account")
    return member
