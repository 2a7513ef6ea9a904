"""The kinds of resource that have a file. A file's path is the resource's path in the API."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from pydantic import BaseModel

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.names import checked_slug, plural_path
from headrace.engine.declarations.field_errors import validate
from headrace.engine.declarations.fields import Config
from headrace.engine.flows.catalogue import object_or_empty, schema_of
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.formats import FLOW_FORMAT
from headrace.engine.flows.links import links_of
from headrace.features.agents import definition as agents
from headrace.features.fact_bases.schemas import QueryFields
from headrace.features.files.stores import StoreLocation
from headrace.features.gateway import definition as endpoints
from headrace.features.gateway.launchpads import LaunchpadFields
from headrace.features.identities.fields import IdentityFields
from headrace.features.notifications.schemas import GroupFields
from headrace.tenants.connections.store import kind_named
from headrace.tenants.connections.tables import Bot, Connection, StoredConnection
from headrace.tenants.variables.names import checked_variable_name
from headrace.tenants.variables.store import VariableFields

Raw: TypeAlias = dict[str, Json]


def _no_secret(field: str) -> Invalid:
    return Invalid(f"{field}: A secret does not belong in a file. Enter it on the server.")


@dataclass(frozen=True)
class Kind:
    folder: str
    model: type[BaseModel] = Config
    needs: Callable[[Raw], Iterable[str]] = lambda definition: ()
    """The paths of what has to be saved, or published, first."""
    after_publish: bool = False
    renamable: bool = False

    drafted = False
    """Whether it has a draft, a revision and versions."""

    def check_name(self, name: str) -> None:
        checked_slug(name)

    def to_file(self, item: Raw) -> Raw:
        """Convert an API item to a file's contents."""
        own = {key: item[key] for key in self.model.model_fields if key in item}
        return self.normalize(own)

    def normalize(self, definition: Raw) -> Raw:
        """The form that is compared, with defaults left out. Refuses an invalid definition."""
        given = validate(self.model, definition)
        plain = given.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return dict(data.decode(data.encode(plain)))

    def body(self, definition: Raw, item: Raw | None) -> Raw:
        """Build the request body. `item` is what the server has now."""
        return definition

    def merged(self, remote: Raw, local: Raw) -> Raw:
        """Return the file's contents after a pull."""
        return _in_local_order(local, remote, self) if local else dict(remote)


def _in_local_order(local: Raw, remote: Raw, kind: Kind) -> Raw:
    """`remote` in the order of `local`, with the defaults that `local` spells out."""
    stated = kind.normalize(local)
    return {
        key: remote.get(key, value)
        for key, value in (local | remote).items()
        if key in remote or key not in stated
    }


class _Drafted(Kind):
    drafted = True

    def to_file(self, item: Raw) -> Raw:
        return dict(item["draft"])


class _Flows(_Drafted):
    def normalize(self, definition: Raw) -> Raw:
        return dict(FLOW_FORMAT.upgraded(definition))

    def merged(self, remote: Raw, local: Raw) -> Raw:
        return remote


class _Variables(Kind):
    """A file's `value` is only a first value: each server keeps its own."""

    def check_name(self, name: str) -> None:
        checked_variable_name(name)

    def to_file(self, item: Raw) -> Raw:
        value = {} if item["value"] is None else {"value": item["value"]}
        return super().to_file(item) | value

    def normalize(self, definition: Raw) -> Raw:
        stated = super().normalize(definition)
        if stated.pop("value", None) is not None and stated.get("secret"):
            raise _no_secret("value")
        return stated

    def body(self, definition: Raw, item: Raw | None) -> Raw:
        whole = VariableFields().model_dump() | definition
        if item and item["has_value"]:
            del whole["value"]
        return whole

    def merged(self, remote: Raw, local: Raw) -> Raw:
        whole = super().merged(remote, local)
        if local and (remote.get("secret") or "value" not in local):
            whole.pop("value", None)
        elif "value" in local:
            whole["value"] = local["value"]
        return whole


class _Identities(Kind):
    def normalize(self, definition: Raw) -> Raw:
        if "client_secret" in object_or_empty(definition.get("oidc")):
            raise _no_secret("oidc.client_secret")
        return super().normalize(definition)


@dataclass(frozen=True)
class _WithCredentials(Kind):
    """Its settings cannot be validated without the credentials, so the server does that."""

    table: type[StoredConnection] = Connection

    def to_file(self, item: Raw) -> Raw:
        fields = kind_named(self.table, item["kind"]).model_fields
        return self.normalize({key: item[key] for key in item if key == "kind" or key in fields})

    def normalize(self, definition: Raw) -> Raw:
        schema = schema_of(kind_named(self.table, definition.get("kind")))
        parts = list(schema.get("$defs", {}).values())
        stated = _without_defaults(definition, [schema], "")
        for key, value in stated.items():
            if type(value) is dict:
                stated[key] = _without_defaults(value, parts, f"{key}.")
        return {key: value for key, value in stated.items() if value != {}}


def _without_defaults(given: Raw, schemas: list[Raw], above: str) -> Raw:
    """Raises Invalid if a value is a credential."""
    stated = {}
    for key, value in given.items():
        fields = [each["properties"][key] for each in schemas if key in each.get("properties", ())]
        if any(way.get("writeOnly") for each in fields for way in each.get("anyOf", [each])):
            raise _no_secret(above + key)
        if value not in (None, {}, []) and all(each.get("default") != value for each in fields):
            stated[key] = value
    return stated


def _flow_needs(document: Raw) -> list[str]:
    return [
        f"{plural_path(link.kind)}/{link.slug}" for link in links_of(parse_leniently(document)[0])
    ]


FLOWS = _Flows("flows", needs=_flow_needs)
VARIABLES = _Variables("variables", VariableFields, renamable=True)
FACT_BASES = Kind("fact-bases", renamable=True)
QUERIES = Kind("fact-bases/*/queries", QueryFields, renamable=True)
KINDS = (
    VARIABLES,
    _WithCredentials("connections", renamable=True),
    _WithCredentials("bots", table=Bot, renamable=True),
    Kind("file-stores", StoreLocation, renamable=True),
    FACT_BASES,
    QUERIES,
    Kind("notification-groups", GroupFields, renamable=True),
    FLOWS,
    _Drafted(
        "agents",
        agents.Definition,
        lambda agent: [f"flows/{tool['flow']}" for tool in agent.get("flows", ())],
    ),
    _Identities("identities", IdentityFields),
    Kind("endpoints", endpoints.Definition, after_publish=True),
    Kind("launchpads", LaunchpadFields, after_publish=True),
)
"""In the order in which they are saved, unless `needs` says otherwise."""
