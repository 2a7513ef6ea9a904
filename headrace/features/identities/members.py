"""An Identity's members, and who may become one through a verified domain."""

from contextlib import suppress

from headrace.base.database import Executor, Row, Sql, Transaction
from headrace.base.errors import Forbidden, NotFound
from headrace.base.names import digest, is_id, new_id
from headrace.base.times import iso
from headrace.features.identities.fields import Member, MemberFields, Provisioned, normalize_domain
from headrace.features.identities.store import sign_in_url
from headrace.features.identities.tables import Identity
from headrace.features.mail.mailer import MailTemplate, queue_mail
from headrace.tenants.scope import Scope

_COLUMNS = "id, email, name, tags, created_at, signed_in_at"
_LIST = Sql(f"""
SELECT {_COLUMNS} FROM identity_members
WHERE identity_id = :identity AND email > :after AND tags @> :tags::text[]
    AND strpos(lower(email || ' ' || name || ' ' || array_to_string(tags, ' ')), lower(:words)) > 0
ORDER BY email LIMIT :limit
""")
_ONE = Sql(f"SELECT {_COLUMNS} FROM identity_members WHERE identity_id = :identity AND id = :id")
_BY_EMAIL = Sql("SELECT * FROM identity_members WHERE identity_id = :identity AND email = :email")
_SAVE = Sql(f"""
INSERT INTO identity_members AS m (id, identity_id, email, name, tags)
VALUES (:id, :identity, :email, coalesce(:name, ''), coalesce(:tags::text[], '{{}}'))
ON CONFLICT (identity_id, email)
DO UPDATE SET name = coalesce(:name, m.name), tags = coalesce(:tags, m.tags)
RETURNING {_COLUMNS}
""")
_REMOVE = Sql("""
WITH gone AS (
    DELETE FROM identity_members WHERE identity_id = :identity AND id = :id RETURNING email
), links AS (
    DELETE FROM identity_links WHERE identity_id = :identity AND email IN (SELECT email FROM gone)
)
INSERT INTO identity_removals (identity_id, digest) SELECT :identity, :digest FROM gone
ON CONFLICT DO NOTHING
""")


def _member(row: Row) -> Member:
    return Member(
        id=row["id"],
        email=row["email"],
        name=row["name"],
        tags=row["tags"],
        created_at=iso(row["created_at"]),
        signed_in_at=row["signed_in_at"] and iso(row["signed_in_at"]),
    )


async def find_members(
    db: Executor, identity: Identity, tags: list[str], after: str, limit: int, words: str = ""
) -> list[Member]:
    """Return the members who have all the `tags`, sorted by address."""
    wanted = {"tags": tags, "after": after, "limit": limit, "words": words}
    return list(map(_member, await _LIST.all(db, identity=identity.id, **wanted)))


async def get_member(db: Executor, identity: Identity, member_id: str) -> Member:
    row = is_id(member_id) and await _ONE.first(db, identity=identity.id, id=member_id)
    if not row:
        raise NotFound("This Identity has no such member.")
    return _member(row)


async def find_by_email(db: Executor, identity: Identity, email: str) -> Row | None:
    return await _BY_EMAIL.first(db, identity=identity.id, email=email)


async def provision(
    tx: Transaction,
    scope: Scope,
    identity: Identity,
    given: MemberFields,
    run_id: str | None = None,
) -> Provisioned:
    """Create or update. An invitation holds no credential, so it may wait in the Outbox."""
    member_id, values = new_id(), {"email": given.email, "name": given.name, "tags": given.tags}
    (row,) = await _SAVE.all(tx, id=member_id, identity=identity.id, **values)
    created = row["id"] == member_id
    if invited := created and given.invite:
        template = MailTemplate(
            sender=scope.tenant.name,
            heading=f"You are invited to {identity.name}",
            action="Go to the sign-in page",
            footer=f"Sign in as {given.email}.",
        )
        mail = template.to(given.email, template.heading, member_id, sign_in_url(scope, identity))
        await queue_mail(tx, scope, mail, run_id)
    return Provisioned(member=_member(row), created=created, invited=invited)


async def remove_member(db: Executor, identity: Identity, member_id: str) -> Member:
    """Also ends their sign-ins and deletes their links."""
    member = await get_member(db, identity, member_id)
    await _REMOVE.all(db, identity=identity.id, id=member_id, digest=digest(member["email"]))
    return member


_MAY_JOIN = """
FROM identity_domains WHERE identity_id = :identity AND domain = :domain AND verified_at IS NOT NULL
AND NOT EXISTS (SELECT FROM identity_removals WHERE identity_id = :identity AND digest = :digest)
"""
_WOULD_JOIN = Sql(f"SELECT true {_MAY_JOIN}")
_JOIN = Sql(f"""
INSERT INTO identity_members (id, identity_id, email, name, tags)
SELECT :id, identity_id, :email, '', '{{}}' {_MAY_JOIN} ON CONFLICT DO NOTHING
""")


def _join_parameters(identity: Identity, email: str) -> dict[str, object]:
    domain = ""
    with suppress(ValueError):
        domain = normalize_domain(email.rpartition("@")[2])
    return {"identity": identity.id, "email": email, "domain": domain, "digest": digest(email)}


async def may_sign_in(db: Executor, identity: Identity, email: str) -> bool:
    params = _join_parameters(identity, email)
    return bool(await find_by_email(db, identity, email) or await _WOULD_JOIN.using(db, params))


async def admit(db: Executor, identity: Identity, email: str) -> Row:
    """Return the member with this verified address, creating one if their domain allows it."""
    params = _join_parameters(identity, email)
    await _JOIN.all(db, id=new_id(), **params)
    if (member := await find_by_email(db, identity, email)) is None:
        raise Forbidden(f"{email} is not a member of {identity.name}.", "not_a_member")
    return member
