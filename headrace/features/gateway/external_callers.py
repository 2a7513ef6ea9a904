"""Callers who have no role in the tenant: an end user, a LaunchPad, or both together."""

from dataclasses import dataclass

from headrace.base.data import Json
from headrace.base.errors import Forbidden, NotFound
from headrace.engine.runs.record import Context
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.endpoint_cache import LiveEndpoint
from headrace.features.gateway.launchpads import LaunchpadInfo
from headrace.features.identities.sign_ins import EndUser


def no_such_endpoint() -> NotFound:
    return NotFound("There is no such gateway endpoint.")


@dataclass(frozen=True, slots=True)
class ExternalCaller:
    user: EndUser | None
    launchpad: LaunchpadInfo | None

    @property
    def id(self) -> str:
        return next(each.id for each in (self.user, self.launchpad) if each)

    def may_see(self, slug: str, definition: Definition) -> bool:
        """Assumes that the endpoint is in the caller's Solution. An endpoint that names no
        Identity uses the LaunchPad's."""
        user, launchpad = self.user, self.launchpad
        if launchpad and slug not in launchpad.endpoints:
            return False
        identity = definition.identity or (launchpad and launchpad.identity)
        return not user or user.identity == identity

    def missing_tags(self, definition: Definition) -> list[str]:
        return [tag for tag in definition.tags if not self.user or tag not in self.user.tags]

    def may_use(self, slug: str, definition: Definition) -> bool:
        """The rule for end users: it decides what they start, see and answer."""
        return self.may_see(slug, definition) and not self.missing_tags(definition)

    def admit(self, endpoint: LiveEndpoint | None) -> LiveEndpoint:
        solution_ids = {each.solution_id for each in (self.user, self.launchpad) if each}
        if (
            not endpoint
            or solution_ids != {endpoint.solution.id}
            or not self.may_see(endpoint.slug, endpoint.definition)
        ):
            raise no_such_endpoint()
        if missing := self.missing_tags(endpoint.definition):
            tags = f"access tag{'s' * (len(missing) > 1)} {', '.join(missing)}"
            raise Forbidden(f"This needs a sign-in with the {tags}.", "missing_tags", tags=missing)
        return endpoint

    def context(self, endpoint: LiveEndpoint, request: Json) -> Context:
        caller = self.user.caller if self.user else {"tags": []}
        if self.launchpad:
            caller["launchpad"] = self.launchpad.slug
        launchpad_id = self.launchpad.id if self.launchpad else None
        return Context(request, caller, launchpad=launchpad_id, endpoint=endpoint.slug)
