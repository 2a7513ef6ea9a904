"""Request and response schemas for notification groups and notices."""

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.engine.declarations.recipients import Addresses
from headrace.features.notifications import notices
from headrace.features.notifications.tables import NotificationGroup


class GroupFields(Config):
    recipients: Addresses
    """Email addresses, of members or of anyone else."""


class Group(TypedDict):
    slug: str
    recipients: list[str]
    former_slugs: list[str]


def serialize_group(group: NotificationGroup) -> Group:
    return Group(slug=group.slug, recipients=group.recipients, former_slugs=group.former_names)


class Notice(TypedDict):
    id: str
    run_id: str | None
    source: str
    level: str
    message: str
    created_at: Timestamp
    read_at: Timestamp | None


class PreferenceFields(Config):
    email: notices.Preference
    """Which notices also come by email."""


def serialize_notice(row: Row) -> dict[str, Json]:
    return dict(row) | {key: row[key] and iso(row[key]) for key in ("created_at", "read_at")}
