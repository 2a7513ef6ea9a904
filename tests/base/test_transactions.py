"""Several services share one transaction, for the ORM and raw SQL alike."""

import asyncio

import anyio
import pytest

from headrace.base.database import PROCESS, UNAVAILABLE, Sql
from headrace.base.errors import Conflict
from headrace.engine.flows.drafts import get_flow, save_draft
from headrace.engine.flows.publishing import publish
from headrace.engine.flows.tables import Flow
from headrace.features.fact_bases.bases import create_fact_base
from headrace.features.files.disk import FilesFolder
from headrace.features.files.stores import StoreLocation, delete_store, save_store
from headrace.features.files.tables import FileStore
from headrace.features.notifications.groups import save_group
from headrace.tenants.connections.store import save_connection
from headrace.tenants.connections.tables import Bot, Connection
from headrace.tenants.variables.store import VariableFields, save_variable, values_of
from tests.support.api import document

TABLES = "variables", "connections", "flows", "flow_versions", "file_stores", "notification_groups"
BACKEND = Sql("SELECT pg_backend_pid(), current_setting('application_name')")


async def stored(scope):
    counts = [Sql(f"SELECT count(*) FROM {name} WHERE solution_id = :id") for name in TABLES]
    return [(await count.first(scope.db, id=scope.solution.id))[0] for count in counts]


def flow(name="Greet"):
    steps = {"it": {"type": "fail", "config": {"message": "{{ $.vars.name }}"}}}
    return document(steps, "manual") | {"name": name}


def validate(kind, given):
    return kind.model_validate(given)


async def set_up(scope):
    await save_variable(scope, "name", VariableFields(value="Ada"))
    connection = {"kind": "http", "url": "https://api.example.com"}
    await save_connection(scope, Connection, "crm", connection, validate)
    await save_connection(scope, Bot, "crm", {"kind": "slack", "token": "a-token"}, validate)
    await save_store(scope, "docs", StoreLocation())
    await save_group(scope, "sales", ["sales@example.com"])
    await save_draft(scope, "greet", flow())
    await publish(scope, "greet")


def test_a_failure_at_the_end_undoes_every_service(harness):
    committed = []

    async def work():
        async with harness.scope.atomic() as scope:
            await set_up(scope)
            scope.tx.after(lambda: committed.append(True))
            assert await stored(scope) == [1, 2, 1, 1, 1, 1]
            assert await values_of(scope) == {"name": "Ada"}
            assert (await scope.read(Flow, "greet")).deployed_id
            assert await stored(harness.scope) == [0] * len(TABLES)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        harness.call(work())
    assert harness.call(stored(harness.scope)) == [0] * len(TABLES)
    assert not committed


def test_a_service_that_fails_leaves_the_transaction_usable(harness):
    committed = []

    async def work():
        async with harness.scope.atomic() as scope:
            await set_up(scope)
            scope.tx.after(lambda: committed.append(True))
            with pytest.raises(Conflict, match="Another flow in this Solution is named"):
                await save_draft(scope, "twin", flow())
            await save_draft(scope, "other", flow("Other"))
            assert not committed

    harness.call(work())
    assert harness.call(stored(harness.scope)) == [1, 2, 2, 1, 1, 1]
    assert committed == [True]


def test_a_file_store_keeps_its_files_until_its_deletion_is_committed(harness):
    scope = harness.scope
    harness.call(save_store(scope, "docs", StoreLocation()))
    store = harness.call(scope.read(FileStore, "docs"))
    root = scope.platform.service(FilesFolder).path / scope.tenant.id / scope.solution.id / store.id
    root.mkdir(parents=True)

    async def work():
        async with scope.atomic() as within:
            await delete_store(within, "docs")
            assert root.exists()

    harness.call(work())
    assert not root.exists()


def test_a_fact_base_made_in_the_callers_transaction_keeps_its_database(harness):
    found = Sql("""
    SELECT FROM fact_bases JOIN pg_database ON datname = database WHERE solution_id = :id
    """)

    async def work():
        async with harness.scope.atomic() as scope:
            assert await create_fact_base(scope, "shop")
            assert not await create_fact_base(scope, "shop")
        return await found.all(harness.scope.db, id=scope.solution.id)

    assert len(harness.call(work())) == 1


def test_the_orm_and_raw_sql_see_each_others_changes(harness):
    async def work():
        async with harness.scope.atomic() as scope:
            await set_up(scope)
            flow = await scope.load(scope.tx, Flow, "greet")
            flow.stamp = 40
            await save_variable(scope, "name", VariableFields(value="Grace"))
            return (await get_flow(scope, "greet")).stamp

    assert harness.call(work()) == 41


@pytest.mark.parametrize("kind", ["transaction", "service_transaction"])
def test_transactions_that_need_a_second_connection_do_not_deadlock(harness, kind):
    async def work():
        async with getattr(harness.scope.platform.db, kind)() as tx:
            _, name = await BACKEND.first(tx)
            await save_variable(harness.scope, "name", VariableFields(value="Ada"))
            await values_of(harness.scope)
            return name

    async def many():
        return await asyncio.wait_for(asyncio.gather(*(work() for _ in range(20))), 30)

    assert all(name.startswith(PROCESS) for name in harness.call(many()))


def test_a_connection_lost_under_the_orm_is_an_outage(harness):
    scope = harness.scope

    async def work():
        async with scope.transaction() as tx:
            pid, _ = await BACKEND.first(tx)
            await Sql("SELECT pg_terminate_backend(:pid, 5000)").all(scope.db, pid=pid)
            await scope.find(tx, Flow, "greet")

    with pytest.raises(UNAVAILABLE):
        harness.call(work())
    harness.call(set_up(scope))


def test_a_cancelled_query_stays_a_cancellation(harness):
    async def work():
        async with harness.scope.transaction() as holder:
            await harness.scope.load(holder, Flow, "greet", lock=True)
            async with asyncio.timeout(0.05):
                await publish(harness.scope, "greet")

    harness.call(set_up(harness.scope))
    with pytest.raises(TimeoutError):
        harness.call(work())
    assert harness.call(publish(harness.scope, "greet"))[0].number == 2


def test_a_transaction_whose_rollback_is_cancelled_too_ends_quietly(harness):
    """A response is cancelled in this way when its client goes."""

    async def scenario():
        db, complaints = harness.engine.platform.db, []
        loop = asyncio.get_running_loop()
        handler = loop.get_exception_handler()
        loop.set_exception_handler(lambda _, complaint: complaints.append(complaint))
        try:
            with anyio.CancelScope() as scope:
                async with db.service_transaction() as tx:
                    scope.cancel()
                    await tx.fetch("SELECT pg_sleep(5)")
            async with db.service_transaction() as tx:
                return (await tx.fetch("SELECT 1"))[0][0], complaints
        finally:
            loop.set_exception_handler(handler)

    assert harness.call(scenario()) == (1, [])
