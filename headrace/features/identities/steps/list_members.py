from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.sdk import WHOLE, Config, StepContext, StepError, step
from headrace.features.identities.fields import IdentitySlug, Member, Tags

_LIMIT = 10_000


class ListMembers(Config):
    identity: IdentitySlug
    """An Identity of this Solution."""
    tags: Tags = Field([])
    """Only the members who have all of these."""
    limit: Annotated[int, Field(ge=1, le=_LIMIT), WHOLE] | None = None
    """How many at most. Without it, more than 10,000 fail the step."""
    after: str | None = None
    """The `next` of the page before."""


class Output(TypedDict):
    members: list[Member]
    count: int
    next: str | None


@step(
    group="Identities",
    also="users directory",
    icon="users",
    output=Output,
    example={"identity": "customers", "tags": ["gold"]},
    timeout_ms=30_000,
)
async def list_members(config: ListMembers, run: StepContext) -> Output:
    """List an Identity's members, by address."""
    from headrace.features.identities.members import find_members
    from headrace.features.identities.tables import Identity

    identity, most = await run.load(Identity, config.identity), config.limit or _LIMIT
    if not config.tags and run.task.node.action.raw.get("tags"):
        raise StepError("no_tags", "'tags' came out empty, which would list every member.")
    pool, after = run.platform.db.pool, config.after or ""
    found = await find_members(pool, identity, config.tags, after, most + 1)
    members, more = found[:most], len(found) > most
    if more and config.limit is None:
        message = (
            f"More than {_LIMIT:,} members match. Read them in pages, with 'limit' and 'after'."
        )
        raise StepError("too_many_members", message)
    return Output(members=members, count=len(members), next=members[-1]["email"] if more else None)
