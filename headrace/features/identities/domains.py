"""Domains whose people may join an Identity, once a DNS record shows who controls them."""

import secrets

from headrace.base.database import Executor, Row, Sql
from headrace.base.errors import Conflict, NotFound
from headrace.features.identities.fields import DnsRecord, DomainStatus
from headrace.features.identities.tables import Identity
from headrace.tenants.platform import Platform

MAX_DOMAINS = 1000

_LIST = Sql("""
SELECT * FROM identity_domains WHERE identity_id = :identity AND domain > :after
ORDER BY domain LIMIT :limit
""")
_ONE = Sql("SELECT * FROM identity_domains WHERE identity_id = :identity AND domain = :domain")
_ADD = Sql(f"""
INSERT INTO identity_domains (identity_id, domain, challenge) SELECT :identity, :domain, :challenge
WHERE (SELECT count(*) FROM identity_domains WHERE identity_id = :identity) < {MAX_DOMAINS}
ON CONFLICT DO NOTHING
""")
_MARK = Sql("""
UPDATE identity_domains SET verified_at = CASE WHEN :found THEN clock_now() END
WHERE identity_id = :identity AND domain = :domain AND challenge = :challenge
""")
_REMOVE = Sql("DELETE FROM identity_domains WHERE identity_id = :identity AND domain = :domain")


def _status(row: Row) -> DomainStatus:
    record = DnsRecord(name=f"_headrace.{row['domain']}", type="TXT", value=row["challenge"])
    return DomainStatus(domain=row["domain"], verified=bool(row["verified_at"]), record=record)


async def list_domains(
    db: Executor, identity: Identity, after: str = "", limit: int | None = None
) -> list[DomainStatus]:
    return list(map(_status, await _LIST.all(db, identity=identity.id, after=after, limit=limit)))


async def get_domain(db: Executor, identity: Identity, domain: str) -> DomainStatus:
    if (row := await _ONE.first(db, identity=identity.id, domain=domain)) is None:
        raise NotFound(f"This Identity has no domain {domain[:80]!r}.")
    return _status(row)


async def add_domain(db: Executor, identity: Identity, domain: str) -> DomainStatus:
    """A domain that exists already keeps its record."""
    challenge = f"headrace-verification={secrets.token_hex(16)}"
    await _ADD.all(db, identity=identity.id, domain=domain, challenge=challenge)
    try:
        return await get_domain(db, identity, domain)
    except NotFound:
        message = f"An Identity has at most {MAX_DOMAINS:,} domains."
        raise Conflict(message, "too_many_domains") from None


async def verify(platform: Platform, identity: Identity, status: DomainStatus) -> DomainStatus:
    """A record that is gone ends the verification. A look-up that fails changes nothing."""
    record = status["record"]
    found = record["value"] in await platform.network.txt_records(record["name"])
    params = {"identity": identity.id, "domain": status["domain"], "challenge": record["value"]}
    await _MARK.all(platform.db.pool, found=found, **params)
    return status | {"verified": found}


async def remove_domain(db: Executor, identity: Identity, domain: str) -> None:
    await get_domain(db, identity, domain)
    await _REMOVE.all(db, identity=identity.id, domain=domain)
