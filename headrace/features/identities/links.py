"""Sign-in by emailed link. The link is a credential, so its mail is never stored or queued."""

import logging
import secrets

from headrace.base.database import Executor, Row, Sql
from headrace.base.errors import Gone, TooMany
from headrace.base.names import digest
from headrace.features.identities.members import may_sign_in
from headrace.features.identities.store import record_trouble, sign_in_url
from headrace.features.identities.tables import Identity
from headrace.features.mail.letters import Letter
from headrace.features.mail.mailer import Mailer, has_mail_server
from headrace.features.mail.smtp import MailError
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
    letter = Letter(
        sender=scope.tenant.name,
        heading=f"Sign in to {identity.name}",
        action="Sign in",
        footer=f"It works once, for {MINUTES} minutes. If you did not ask for it, ignore it.",
    )
    mail = letter.to(email, letter.heading, token, f"{sign_in_url(scope, identity)}/link/{token}")

    async def store() -> None:
        own = {"identity": identity.id, "email": email, "onward": onward}
        await _ADD.all(platform.db.pool, digest=digest(token), **own)

    try:
        await platform.rates.spend(f"links/{identity.id}", *_RATE_PER_IDENTITY)
        await platform.service(Mailer).send(mail, scope.tenant.name, platform.clock.now(), store)
    except (MailError, TooMany) as error:
        log.warning("A sign-in link of tenant %s was not sent.", scope.tenant.slug)
        await record_trouble(scope, identity, f"The link for {email} was not sent. {error.message}")


async def open_link(db: Executor, identity: Identity, token: str, use: bool) -> Row:
    """Return the link's `email` and `onward`. With `use`, also delete it."""
    row = await (_USE if use else _READ).first(db, digest=digest(token), id=identity.id)
    if row is None or not identity.email_links:
        raise Gone("This link has been used or has expired. Ask for a new one.", "link_expired")
    return row
