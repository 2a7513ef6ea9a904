"""Who may sign in to an Identity: its members, and anyone at one of its verified domains."""

from contextlib import suppress

from headrace.base.database import Executor, Row, Sql
from headrace.base.errors import Forbidden
from headrace.base.names import digest, new_id
from headrace.features.identities.fields import plain_domain
from headrace.features.identities.members import member_at
from headrace.features.identities.tables import Identity

_MAY_JOIN = """
FROM identity_domains WHERE identity_id = :identity AND domain = :domain AND verified_at IS NOT NULL
AND NOT EXISTS (SELECT FROM identity_removals WHERE identity_id = :identity AND digest = :digest)
"""
_WOULD_JOIN = Sql(f"SELECT true {_MAY_JOIN}")
_JOIN = Sql(f"""
INSERT INTO identity_members (id, identity_id, email, name, tags)
SELECT :id, identity_id, :email, '', '{{}}' {_MAY_JOIN} ON CONFLICT DO NOTHING
""")


def _about(identity: Identity, email: str) -> dict[str, object]:
    domain = ""
    with suppress(ValueError):
        domain = plain_domain(email.rpartition("@")[2])
    return {"identity": identity.id, "email": email, "domain": domain, "digest": digest(email)}


async def may_sign_in(on: Executor, identity: Identity, email: str) -> bool:
    about = _about(identity, email)
    return bool(await member_at(on, identity, email) or await _WOULD_JOIN.using(on, about))


async def admit(on: Executor, identity: Identity, email: str) -> Row:
    """The member, for someone who has shown that this address is theirs."""
    about = _about(identity, email)
    await _JOIN.all(on, id=new_id(), **about)
    if (member := await member_at(on, identity, email)) is None:
        raise Forbidden(f"{email} is not a member of {identity.name}.", "not_a_member")
    return member
