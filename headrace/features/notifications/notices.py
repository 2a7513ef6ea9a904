"""Sends notices to members' Inboxes, and by email to non-members and members who want that."""

from dataclasses import dataclass
from html import escape
from typing import Literal, TypeAlias

from headrace.base.database import Executor, Row, Sql, Transaction
from headrace.base.emails import one_line
from headrace.base.errors import Forbidden
from headrace.base.names import is_id, new_id
from headrace.features.mail.mailer import MailTemplate, queue_mail
from headrace.tenants.access import ROLE_WITHIN
from headrace.tenants.scope import Scope

Preference: TypeAlias = Literal["all", "problems", "none"]
"""Which notices a member also gets by email."""

_MEMBERS = Sql(f"""
SELECT u.id, u.email, coalesce(p.email, 'all') AS wants
FROM members m JOIN users u ON u.id = m.user_id
LEFT JOIN notice_preferences p ON p.user_id = u.id AND p.solution_id = :within
WHERE m.tenant_id = :tenant_id AND u.email = ANY(:emails) AND {ROLE_WITHIN} <> 'none'
""")
_ADMINS = Sql(f"""
SELECT u.email FROM members m JOIN users u ON u.id = m.user_id
WHERE m.tenant_id = :tenant_id AND {ROLE_WITHIN} <> 'none'
    AND ({ROLE_WITHIN} IN ('admin', 'owner') OR u.email = :starter)
ORDER BY u.email
""")
_ADD = Sql("""
INSERT INTO notices (id, user_id, solution_id, run_id, source, level, message)
SELECT id, user_id, :within, :run_id, :source, :level, :message
FROM unnest(:ids::uuid[], :user_ids::uuid[]) AS n (id, user_id)
""")
_IN_INBOX = "user_id = :user_id AND solution_id = :within"
_LIST = Sql(f"""
SELECT id, run_id, source, level, message, created_at, read_at FROM notices
WHERE {_IN_INBOX} AND id < :before ORDER BY id DESC LIMIT :limit
""")
_UNREAD = Sql(f"""
SELECT count(*) FROM (SELECT FROM notices WHERE {_IN_INBOX} AND read_at IS NULL LIMIT 100) AS unread
""")
_MARK_READ = Sql(f"""
UPDATE notices SET read_at = clock_now() WHERE {_IN_INBOX} AND id <= :up_to AND read_at IS NULL
""")
_PREFERENCE = Sql(f"SELECT email FROM notice_preferences WHERE {_IN_INBOX}")
_SET_PREFERENCE = Sql("""
INSERT INTO notice_preferences (user_id, solution_id, email) VALUES (:user_id, :within, :email)
ON CONFLICT (user_id, solution_id) DO UPDATE SET email = excluded.email
""")


@dataclass(frozen=True)
class Notice:
    source: str
    """The name of the flow that it is about."""
    run_id: str
    level: str
    message: str


async def default_recipients(on: Executor, scope: Scope, starter: str | None) -> list[str]:
    """Return the member who started the run, or else the admins."""
    where = {"tenant_id": scope.tenant.id, "within": scope.solution.id}
    found = [row[0] for row in await _ADMINS.all(on, **where, starter=starter)]
    return [starter] if starter and starter in found else found


async def send_notice(
    tx: Transaction, scope: Scope, addresses: list[str], notice: Notice
) -> list[str]:
    """Store the notice and queue its emails. Returns the addresses that will get an email."""
    within, text = scope.solution.id, notice.message.replace("\0", "\ufffd")
    members = await _MEMBERS.all(tx, tenant_id=scope.tenant.id, within=within, emails=addresses)
    ids = {"ids": [new_id() for _ in members], "user_ids": [row["id"] for row in members]}
    await _ADD.all(tx, within=within, **ids, **vars(notice) | {"message": text})
    preferences = {row["email"]: row["wants"] for row in members}
    wanted = ("all",) if notice.level == "info" else ("all", "problems")
    mailed = [address for address in addresses if preferences.get(address, "all") in wanted]
    level = "" if notice.level == "info" else f"{notice.level.capitalize()}: "
    subject, key = f"{level}{notice.source}: {one_line(text[:200])[:100]}", new_id()
    template = MailTemplate(
        sender=scope.tenant.name,
        heading=level + notice.source,
        html="<p>" + escape(text).replace("\n", "<br>") + "</p>",
        action="Open the run",
    )
    for address in mailed:
        run = f"{scope.platform.base_url}{scope.path}/runs/{notice.run_id}"
        mail = template.to(address, subject, key, run if address in preferences else "")
        await queue_mail(tx, scope, mail, notice.run_id)
    return mailed


def _inbox_params(scope: Scope) -> dict[str, str]:
    if scope.person is None:
        raise Forbidden("Notices are a person's own. An API token has none.", "not_a_person")
    return {"user_id": scope.person.id, "within": scope.solution.id}


async def list_notices(scope: Scope, before: str, limit: int) -> list[Row]:
    """Newest first."""
    before = before if is_id(before) else "f" * 32
    return await _LIST.all(scope.db, before=before, limit=limit, **_inbox_params(scope))


async def count_unread(scope: Scope) -> int:
    """Counts no further than 100."""
    return int((await _UNREAD.all(scope.db, **_inbox_params(scope)))[0][0])


async def mark_read(scope: Scope, up_to: str) -> None:
    """Mark notices as read, up to the id `up_to`, or all of them if that is not an id."""
    up_to = up_to if is_id(up_to) else "f" * 32
    await _MARK_READ.all(scope.db, up_to=up_to, **_inbox_params(scope))


async def preference_of(scope: Scope) -> Preference:
    row = await _PREFERENCE.first(scope.db, **_inbox_params(scope))
    return row["email"] if row else "all"


async def set_preference(scope: Scope, email: Preference) -> None:
    async with scope.transaction() as tx:
        await _SET_PREFERENCE.all(tx, email=email, **_inbox_params(scope))
