"""Callers who have no role in the tenant: an end user, a LaunchPad, or both together."""

from dataclasses import dataclass

from headrace.base.data import Json
from headrace.base.errors import Forbidden, NotFound
from headrace.engine.runs.record import Context
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.endpoint_cache import LiveEndpoint
from headrace.features.gateway.launchpads import Pad
from headrace.features.identities.sign_ins import EndUser


def no_such_endpoint() -> NotFound:
    return NotFound("There is no such gateway endpoint.")


@dataclass(frozen=True, slots=True)
class ExternalCaller:
    user: EndUser | None
    pad: Pad | None

    @property
    def id(self) -> str:
        return next(each.id for each in (self.user, self.pad) if each)

    def sees(self, slug: str, definition: Definition) -> bool:
        """Of an endpoint in their own Solution. One that names no Identity is open to the
        Identity of a LaunchPad that has it."""
        user, pad = self.user, self.pad
        if pad and slug not in pad.endpoints:
            return False
        return not user or user.identity == (definition.identity or (pad and pad.identity))

    def lacks(self, definition: Definition) -> list[str]:
        """A key has no tags."""
        return [tag for tag in definition.tags if not self.user or tag not in self.user.tags]

    def admit(self, door: LiveEndpoint | None) -> LiveEndpoint:
        homes = {each.solution_id for each in (self.user, self.pad) if each}
        if not door or homes != {door.solution.id} or not self.sees(door.slug, door.definition):
            raise no_such_endpoint()
        if missing := self.lacks(door.definition):
            tags = f"access tag{'s' * (len(missing) > 1)} {', '.join(missing)}"
            raise Forbidden(f"This needs a sign-in with the {tags}.", "missing_tags", tags=missing)
        return door

    def context(self, door: LiveEndpoint, request: Json) -> Context:
        caller = self.user.caller if self.user else {"tags": []}
        if self.pad:
            caller["launchpad"] = self.pad.slug
        return Context(
            request, caller, launchpad=self.pad.id if self.pad else None, endpoint=door.slug
        )
