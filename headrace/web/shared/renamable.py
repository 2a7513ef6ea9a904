"""The kinds of resource that can be renamed, and where each is found."""

import re
from dataclasses import dataclass

from headrace.base.columns import Renamable
from headrace.base.names import plural_path
from headrace.features.fact_bases.tables import FactBase, SavedQuery
from headrace.features.files.tables import FileStore
from headrace.features.integrations.tables import Integration
from headrace.features.notifications.tables import NotificationGroup
from headrace.tenants.connections.tables import Bot, Connection
from headrace.tenants.scope import Role
from headrace.tenants.variables.tables import Variable
from headrace.web.http.request import Request


@dataclass(frozen=True)
class Kind:
    table: type[Renamable]
    role: Role
    """The role that saves one."""
    below: str = "/{slug:str}"
    """The path of one, below that of its list. Its parameters are the parts of its slug."""
    listed_as: type[Renamable] | None = None

    @property
    def path(self) -> str:
        return f"/{plural_path((self.listed_as or self.table).kind())}{self.below}"

    @property
    def noun(self) -> str:
        """For a handler's name, from which the audit log takes its action."""
        return self.table.kind().replace(" ", "_")

    def slug_in(self, request: Request) -> str:
        given = request.path_params
        return "/".join(given[part] for part in ("slug", "group", "name") if part in given)

    def path_of(self, resource: Renamable) -> str:
        return re.sub(r"{.+?}", "{}", self.path).format(*resource.slug.split("/"))


KINDS = (
    Kind(Variable, "builder"),
    Kind(Connection, "admin"),
    Kind(Bot, "admin"),
    Kind(Integration, "builder"),
    Kind(FileStore, "builder"),
    Kind(FactBase, "builder"),
    Kind(SavedQuery, "builder", "/{slug:str}/queries/{name:str}", listed_as=FactBase),
    Kind(NotificationGroup, "builder", "/{group:str}"),
)
