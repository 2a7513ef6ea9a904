"""Members and domains, as steps and the API give them."""

from typing_extensions import TypedDict


class Member(TypedDict):
    id: str
    email: str
    name: str
    tags: list[str]
    created_at: str
    signed_in_at: str | None


class Provisioned(TypedDict):
    member: Member
    created: bool
    invited: bool


class Record(TypedDict):
    name: str
    type: str
    value: str


class Claim(TypedDict):
    domain: str
    verified: bool
    record: Record
