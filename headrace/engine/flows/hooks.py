"""What a change to a Variable, a Connection or a name breaks, and who may read a Variable."""

from collections.abc import AsyncIterator, Sequence

from headrace.base.columns import Renamable, Resource
from headrace.base.database import Transaction
from headrace.base.scrubbing import Scrubber
from headrace.engine.flows.breaks import Break, Change, on_save
from headrace.engine.flows.dependencies import Dependent, LiveVersion, on_find_dependents
from headrace.engine.flows.links import ANY_VARIABLE
from headrace.engine.flows.renaming import on_rename
from headrace.tenants.connections.oauth import needs_consent
from headrace.tenants.connections.store import open_connection
from headrace.tenants.connections.tables import Connection
from headrace.tenants.scope import Scope
from headrace.tenants.variables.store import variables_changed
from headrace.tenants.variables.tables import Variable


@on_find_dependents
async def find_computed_reads(
    scope: Scope, tx: Transaction, resources: Sequence[Resource], versions: Sequence[LiveVersion]
) -> AsyncIterator[tuple[Resource, Dependent]]:
    readable = [each for each in resources if isinstance(each, Variable) and not each.secret]
    for version in versions if readable else ():
        links = [link for link in version.links if link.slug == ANY_VARIABLE]
        if links and version.deployed:
            dependent = version.dependent(links, "may read it by a computed key")
            for variable in readable:
                yield variable, dependent


@on_save(Variable)
async def check_variable(change: Change[Variable]) -> AsyncIterator[Break]:
    variable = change.new
    for dependent in change.dependents:
        for link in dependent.links:
            if variable.value is None and (variable.required or not link.optional):
                yield Break(dependent, f"'{variable.slug}' would have no value.")
            elif variable.secret and link.copied:
                yield Break(dependent, f"'{variable.slug}' would be a secret, so not in $.vars.")
            elif not variable.secret and not link.copied:
                yield Break(dependent, f"'{variable.slug}' would no longer be a secret.")


@on_save(Connection)
async def check_consent(change: Change[Connection]) -> AsyncIterator[Break]:
    if needs_consent(open_connection(change.scope, change.new, Scrubber())):
        cause = "The Connection would lose its consent, until an admin presses Connect."
        for dependent in change.dependents:
            yield Break(dependent, cause)


@on_save(Renamable)
async def check_names(change: Change[Renamable]) -> AsyncIterator[Break]:
    for lost in sorted({*change.old.slugs} - {*change.new.slugs}):
        for dependent in change.dependents:
            if any(link.slug in (lost, ANY_VARIABLE) for link in dependent.links):
                yield Break(dependent, f"The name '{lost}' would no longer work in it.")


@on_rename
async def offer_variable_by_its_names(scope: Scope, tx: Transaction, row: Renamable) -> None:
    if isinstance(row, Variable):
        scope.require("admin" if row.secret else "builder")
        await variables_changed(scope, tx)
