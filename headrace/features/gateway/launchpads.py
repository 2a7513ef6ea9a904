"""Saving LaunchPads, and their keys."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlmodel import col, delete

from headrace.base.database import Executor, Sql
from headrace.base.emails import one_line
from headrace.base.errors import Conflict, InvalidField
from headrace.base.names import checked_slug, digest, in_words
from headrace.engine.declarations.fields import Config
from headrace.engine.flows.breaks import saving
from headrace.features.gateway.tables import Endpoint, Launchpad, LaunchpadEndpoint
from headrace.features.identities.fields import Name
from headrace.features.identities.store import lock_identity, public_path
from headrace.tenants.scope import Scope

PREFIX = "hrl_"

_SELECT = """
SELECT id, slug, name, description, identity, solution_id, ARRAY(
    SELECT e.slug FROM launchpad_endpoints JOIN endpoints e ON e.id = endpoint_id
    WHERE launchpad_id = p.id ORDER BY e.slug)
FROM launchpads p
"""
_BY_KEY = Sql(_SELECT + "WHERE key_digest = :digest")
_BY_SOLUTION = Sql(
    _SELECT + "WHERE solution_id = :within AND slug = coalesce(:slug, slug) ORDER BY slug"
)


class LaunchpadFields(Config):
    name: Name = ""
    """The heading of its page. By default, the slug in words."""
    description: Annotated[str, Field(max_length=2000), AfterValidator(one_line)] = ""
    identity: str | None = None
    """The Identity whose members use its page. Without one it has no page."""
    endpoints: list[str] = Field([], max_length=200)
    """The gateway endpoints that its key and its page open."""


@dataclass(frozen=True, slots=True)
class LaunchpadInfo:
    id: str
    slug: str
    name: str
    description: str
    identity: str | None
    solution_id: str
    endpoints: list[str]


def page_path(scope: Scope, slug: str) -> str:
    return f"{public_path(scope)}/apps/{slug}"


async def by_key(db: Executor, key: str) -> LaunchpadInfo | None:
    row = await _BY_KEY.first(db, digest=digest(key))
    return LaunchpadInfo(*row) if row else None


async def load_launchpads(scope: Scope, slug: str | None = None) -> list[LaunchpadInfo]:
    """All of the Solution's LaunchPads, or the one with this slug."""
    rows = await _BY_SOLUTION.all(scope.db, within=scope.solution.id, slug=slug)
    return [LaunchpadInfo(*row) for row in rows]


def _new_key() -> str:
    return PREFIX + secrets.token_urlsafe(32)


async def save_launchpad(
    scope: Scope, slug: str, given: LaunchpadFields, new: bool = False
) -> str | None:
    """Create or replace; with `new`, only create. Gives the key of one that it has created."""
    async with saving(scope, Launchpad, slug) as joined, joined.transaction() as tx:
        row, key = await scope.find(tx, Launchpad, checked_slug(slug), lock=True), None
        if row and new:
            raise Conflict(f"There is already a LaunchPad '{slug}'.", "slug_taken")
        await lock_identity(scope, tx, given.identity)
        wanted = scope.select(Endpoint).where(col(Endpoint.slug).in_(given.endpoints))
        found = list(await tx.orm.exec(wanted.with_for_update(read=True, key_share=True)))
        for missing in sorted({*given.endpoints} - {each.slug for each in found}):
            message = f"there is no endpoint {missing[:80]!r} in this Solution."
            raise InvalidField("endpoints", message, "unknown_endpoint")
        if row is None:
            key, within = _new_key(), scope.solution.id
            row = Launchpad(solution_id=within, slug=slug, name="", key_digest=digest(key))
        row.name, row.description = given.name or in_words(slug), given.description
        row.identity = given.identity
        tx.orm.add(row)
        await tx.orm.flush()
        await tx.orm.exec(
            delete(LaunchpadEndpoint).where(col(LaunchpadEndpoint.launchpad_id) == row.id)
        )
        tx.orm.add_all(LaunchpadEndpoint(launchpad_id=row.id, endpoint_id=e.id) for e in found)
    return key


async def rotate_key(scope: Scope, slug: str) -> str:
    async with scope.transaction() as tx:
        row, key = await scope.load(tx, Launchpad, slug, lock=True), _new_key()
        row.key_digest, row.key_made_at = digest(key), scope.platform.clock.now()
    return key
