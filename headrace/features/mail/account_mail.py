"""Invitations and links to an account. They are credentials, so they never rest in the Outbox."""

import logging
from html import escape

from headrace.base.names import new_id
from headrace.features.mail.letters import Letter
from headrace.features.mail.mailer import Mailer, has_mail_server
from headrace.features.mail.smtp import MailError
from headrace.tenants import account_links, invitations
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope
from headrace.tenants.tables import Invitation

log = logging.getLogger(__name__)

_ONCE = "The link works once, for an hour. If you did not ask for it, ignore this email."
_LETTERS = {
    "reset": Letter(
        heading="Choose a new password",
        html="<p>This address has a Headrace account. The link below sets its password.</p>",
        action="Choose a password",
        footer=_ONCE,
    ),
    "sign-up": Letter(
        heading="Finish signing up",
        html="<p>The link below creates your Headrace account.</p>",
        action="Create your account",
        footer=_ONCE,
    ),
}


async def _unrecorded() -> None:
    """A link that is lost is simply asked for again."""


async def _send(platform: Platform, letter: Letter, address: str, link: str) -> str | None:
    """Gives the reason if it did not go out."""
    if not has_mail_server(platform):
        return "This server has no mail server."
    mail, sender = letter.to(address, letter.heading, new_id(), link), letter.sender or "Headrace"
    try:
        await platform.service(Mailer).send(mail, sender, platform.clock.now(), _unrecorded)
    except MailError as fault:
        return fault.message
    return None


async def send_invitation(scope: Scope, invitation: Invitation, link: str) -> str | None:
    """Gives the reason if it did not go out."""
    who = f"{scope.person.email} has invited you" if scope.person else "You are invited"
    words = f"{who} to {scope.tenant.name} on Headrace, with the role {invitation.role}."
    letter = Letter(
        sender=scope.tenant.name,
        heading=f"Join {scope.tenant.name}",
        html=f"<p>{escape(words)}</p>",
        action="Accept the invitation",
        footer=f"The link works once, for {invitations.DAYS} days.",
    )
    return await _send(scope.platform, letter, invitation.email or "", link)


async def send_account_link(platform: Platform, email: str, may_be_new: bool) -> None:
    """Call it after the answer, whose timing would tell whether the address has an account."""
    if issued := await account_links.issue(platform, email, may_be_new):
        purpose, link = issued
        if reason := await _send(platform, _LETTERS[purpose], email, link):
            log.warning("The %s link for %s was not sent. %s", purpose, email, reason)
