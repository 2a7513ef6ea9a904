"""ViewPorts: documents that a flow publishes at a secret address."""

import asyncio
import secrets
from contextlib import AbstractAsyncContextManager

from headrace.base.database import Executor, Row, Sql
from headrace.base.errors import NotFound
from headrace.base.markup import markdown_to_html
from headrace.engine.sdk import Changes, Json, Result, StepContext, data, digest, iso
from headrace.features.files.copies import find_copy, keep_copy
from headrace.features.files.sources import FoundFile, find_by_reference
from headrace.features.files.step_access import find_file
from headrace.features.mail.mailer import MailTemplate, format_utc, has_mail_server
from headrace.features.mail.step_sending import send_from_platform
from headrace.features.notifications.groups import addresses_of
from headrace.tenants.scope import Scope

LIFETIME = 7 * 86400

_ADD = Sql("""
INSERT INTO viewports (digest, flow_id, title, html, file, version_id, expires_at)
VALUES (:digest, :flow_id, :title, :html, :file, :version_id, :until)
""")
_FIND = Sql("""
SELECT v.title, v.html, v.file, v.version_id, v.expires_at, t.name AS tenant_name
FROM viewports v JOIN flows f ON f.id = v.flow_id JOIN solutions s ON s.id = f.solution_id
JOIN tenants t ON t.id = s.tenant_id WHERE v.digest = :digest AND v.expires_at > clock_now()
""")


async def present(run: StepContext, title: str, markdown: str, file: Json, to: list[str]) -> Result:
    """Store the document and email its address. One left by a failed attempt is unreachable."""
    pool = run.platform.db.pool
    addresses = await addresses_of(pool, run.scope, to)
    token, expires_at = secrets.token_urlsafe(24), run.now() + LIFETIME
    if file:
        async with find_file(run, file) as source:
            copy = await keep_copy(run.scope, source, expires_at)
            file = data.encode(file | {"name": source.name, "copy": copy})
    html = (await asyncio.to_thread(markdown_to_html, markdown)).encode()
    version, url = run.shared.writer.version, f"{run.platform.base_url}/view/{token}"
    owner = {"digest": digest(token), "flow_id": version.flow_id, "version_id": version.id}
    await _ADD.all(pool, title=title, html=html, file=file, until=expires_at, **owner)
    template = MailTemplate(
        sender=run.scope.tenant.name,
        heading=title,
        action="Read the document",
        footer=f"The link works until {format_utc(expires_at)}.",
    )
    mails = [template.to(address, title, run.idempotency_key, url) for address in addresses]
    unreached = list((await send_from_platform(run, mails)).refused) if mails else []
    held = bool(mails) and not has_mail_server(run.platform)
    output = {"url": url, "expires_at": iso(expires_at), "unreached": unreached, "held": held}
    return Result(output, changes=Changes(mark="warning") if unreached else None)


async def find(on: Executor, token: str) -> Row:
    if (row := await _FIND.first(on, digest=digest(token))) is None:
        raise NotFound("There is no document at this address. A link works for 7 days.")
    return row


def find_download(scope: Scope, file: Json) -> AbstractAsyncContextManager[FoundFile]:
    """A ViewPort from 0.1.0 has no copy of its file."""
    if "copy" in file:
        return find_copy(scope, file["copy"], file["name"])
    return find_by_reference(scope, file)
