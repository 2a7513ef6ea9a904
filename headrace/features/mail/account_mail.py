"""Emails invitations and account links. They are credentials, so they skip the Outbox."""

import asyncio
import logging
from html import escape

from headrace.base.names import new_id
from headrace.features.mail.mailer import Mailer, MailTemplate, has_mail_server
from headrace.features.mail.smtp import MailError
from headrace.tenants import account_links, invitations
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope
from headrace.tenants.tables import Invitation

log = logging.getLogger(__name__)

_SEND_SECONDS = 10
"""An admin waits for an invitation to go out, and gets its link if it does not."""
_FOOTER = "The link works once, for an hour. If you did not ask for it, ignore this email."
_TEMPLATES = {
    "reset": MailTemplate(
        heading="Choose a new password",
        html="<p>This address has a Headrace account. The link below sets its password.</p>",
        action="Choose a password",
        footer=_FOOTER,
    ),
    "sign-up": MailTemplate(
        heading="Finish signing up",
        html="<p>The link below creates your Headrace account.</p>",
        action="Create your account",
        footer=_FOOTER,
    ),
}


async def _record_nothing() -> None:
    """A link that is lost is simply asked for again."""


async def _send(platform: Platform, template: MailTemplate, address: str, link: str) -> str | None:
    """Return None, or the reason why the mail was not sent."""
    if not has_mail_server(platform):
        return "This server has no mail server."
    mail = template.to(address, template.heading, new_id(), link)
    sender = template.sender or "Headrace"
    try:
        await platform.service(Mailer).send(mail, sender, platform.clock.now(), _record_nothing)
    except MailError as error:
        return error.message
    return None


async def send_invitation(scope: Scope, invitation: Invitation, link: str) -> str | None:
    """Return None, or the reason why the mail was not sent."""
    who = f"{scope.person.email} has invited you" if scope.person else "You are invited"
    text = f"{who} to {scope.tenant.name} on Headrace, with the role {invitation.role}."
    template = MailTemplate(
        sender=scope.tenant.name,
        heading=f"Join {scope.tenant.name}",
        html=f"<p>{escape(text)}</p>",
        action="Accept the invitation",
        footer=f"The link works once, for {invitations.DAYS} days.",
    )
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            return await _send(scope.platform, template, invitation.email or "", link)
    except TimeoutError:
        return f"The mail server did not answer in {_SEND_SECONDS} s, so the email may not arrive."


async def send_account_link(platform: Platform, email: str, may_be_new: bool) -> None:
    """Call this after responding, or the response time would show whether the account exists."""
    if issued := await account_links.issue(platform, email, may_be_new):
        purpose, link = issued
        if reason := await _send(platform, _TEMPLATES[purpose], email, link):
            log.warning("The %s link for %s was not sent. %s", purpose, email, reason)
