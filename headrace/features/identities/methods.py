"""The ways to sign in to an Identity: an emailed link, or its OpenID Connect provider.

A link is a credential, so its mail is never stored or queued.
"""

import logging
import secrets

from headrace.base.database import Executor, Row, Sql
from headrace.base.emails import is_email
from headrace.base.errors import Forbidden, Gone, TooMany
from headrace.base.names import digest
from headrace.features.identities.members import admit, may_sign_in
from headrace.features.identities.store import no_such_page, record_error, sign_in_url
from headrace.features.identities.tables import Identity
from headrace.features.mail.mailer import Mailer, MailTemplate, has_mail_server
from headrace.features.mail.smtp import MailError
from headrace.tenants.oidc import Provider, VerifiedUser
from headrace.tenants.scope import Scope

log = logging.getLogger(__name__)

MINUTES = 15
_RATE_PER_ADDRESS = (5, MINUTES * 60)
_RATE_PER_IDENTITY = (1000, 3600)

_ADD = Sql(f"""
INSERT INTO identity_links (digest, identity_id, email, onward, expires_at)
VALUES (:digest, :identity, :email, :onward, clock_now() + interval '{MINUTES} minutes')
""")
_VALID_LINK = (
    "identity_links WHERE digest = :digest AND identity_id = :id AND expires_at > clock_now()"
)
_READ = Sql(f"SELECT email, onward FROM {_VALID_LINK}")
_USE = Sql(f"DELETE FROM {_VALID_LINK} RETURNING email, onward")


def offers_links(scope: Scope, identity: Identity) -> bool:
    return identity.email_links and has_mail_server(scope.platform)


async def throttle(scope: Scope, identity: Identity, email: str) -> None:
    """Members and strangers are limited alike, so that the limit reveals no membership."""
    name = f"link/{identity.id}/{digest(email).hex()}"
    await scope.platform.rates.spend(name, *_RATE_PER_ADDRESS)


async def send_link(scope: Scope, identity: Identity, email: str, onward: str) -> None:
    """Call this after responding, so that neither the response nor its timing reveals a member."""
    platform, token = scope.platform, secrets.token_urlsafe(32)
    if not await may_sign_in(platform.db.pool, identity, email):
        return
    template = MailTemplate(
        sender=scope.tenant.name,
        heading=f"Sign in to {identity.name}",
        action="Sign in",
        footer=f"It works once, for {MINUTES} minutes. If you did not ask for it, ignore it.",
    )
    link = f"{sign_in_url(scope, identity)}/link/{token}"
    mail = template.to(email, template.heading, token, link)

    async def store() -> None:
        params = {"identity": identity.id, "email": email, "onward": onward}
        await _ADD.all(platform.db.pool, digest=digest(token), **params)

    try:
        await platform.rates.spend(f"links/{identity.id}", *_RATE_PER_IDENTITY)
        await platform.service(Mailer).send(mail, scope.tenant.name, platform.clock.now(), store)
    except (MailError, TooMany) as error:
        log.warning("A sign-in link of tenant %s was not sent.", scope.tenant.slug)
        await record_error(scope, identity, f"The link for {email} was not sent. {error.message}")


async def open_link(db: Executor, identity: Identity, token: str, use: bool) -> Row:
    """Return the link's `email` and `onward`. With `use`, also delete it."""
    row = await (_USE if use else _READ).first(db, digest=digest(token), id=identity.id)
    if row is None or not identity.email_links:
        raise Gone("This link has been used or has expired. Ask for a new one.", "link_expired")
    return row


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
    callback = redirect_uri(scope, identity)
    return Provider(identity.issuer, identity.client_id, secret, callback, scope.tenant.id)


async def member_for_oidc_user(db: Executor, identity: Identity, user: VerifiedUser) -> Row:
    """A verified address ties a member to the provider's subject, once. An address can pass to
    someone else, so from then on only the subject counts."""
    who = {"issuer": user.issuer, "subject": user.subject}
    if member := await _BY_SUBJECT.first(db, identity=identity.id, **who):
        return member
    if not (user.email_verified and is_email(user.email)):
        message = "The provider gave no verified email address, so it is not known who you are."
        raise Forbidden(message, "email_not_verified")
    found = await admit(db, identity, user.email)
    if (member := await _LINK_SUBJECT.first(db, id=found["id"], name=user.name, **who)) is None:
        message = f"{user.email} signs in here with another account of this provider."
        raise Forbidden(message, "other_account")
    return member
