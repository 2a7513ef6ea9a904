"""The rule for what a member, an invitation or an API token gives access to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

Role: TypeAlias = Literal["viewer", "operator", "builder", "admin", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)
"""From lowest to highest."""
Limit: TypeAlias = Literal["none", "viewer", "operator", "builder", "admin", "owner"]
"""A role in one Solution."""
OTHERS = "*"


def lowest(*roles: Any) -> Any:
    return min(roles, key=("none", *ROLES).index)


@dataclass(frozen=True, slots=True)
class Grant:
    """A role, and lower ones by Solution id, with the one for all other Solutions under OTHERS.

    A Grant with any `limits` never covers the tenant as a whole, even if they lower nothing.
    No operation here gives more than it was given.
    """

    role: Role
    limits: Mapping[str, Limit] = field(default_factory=dict)

    def role_in(self, solution_id: str) -> Limit:
        limit = self.limits.get(solution_id) or self.limits.get(OTHERS)
        return lowest(limit, self.role) if limit else self.role

    def __and__(self, other: "Grant") -> "Grant":
        """What both allow."""
        named = {**self.limits, **other.limits}
        limits = {key: lowest(self.role_in(key), other.role_in(key)) for key in named}
        return Grant(lowest(self.role, other.role), limits)

    def without(self, solution_id: str) -> "Grant":
        """What is left once a Solution is deleted. A limited Grant stays limited."""
        if solution_id not in self.limits:
            return self
        left = {key: limit for key, limit in self.limits.items() if key != solution_id}
        return Grant(self.role, {OTHERS: self.role, **left})


def token_grant(role: Any, solution_id: str | None, maker: Grant | None) -> Grant:
    """A token can do what it was issued for, as far as the member who made it still can."""
    issued = Grant(role, {solution_id: role, OTHERS: "none"} if solution_id else {})
    return issued & maker if maker else issued
