"""Background work has no fixed batch, takes tenants in turn, and says how late it is."""

import asyncio

import httpx

from headrace.base.batches import Batch
from headrace.base.database import Sql
from headrace.engine.runs import completion
from headrace.engine.runs.engine import PERIODIC_JOBS
from headrace.features.retention.turns import turn_to_delete
from headrace.tenants.due_work import lock_due, work_on_due
from tests.support.platform import platform_admin
from tests.support.waiting import until


def test_a_tenant_whose_items_hang_holds_up_nobody_and_all_are_done_in_the_end(harness):
    db, done, released = harness.engine.platform.db, [], asyncio.Event()
    claim = Sql(f"""
    WITH due AS MATERIALIZED ({lock_due("chores", "id", "owner")})
    UPDATE chores SET due_at = NULL FROM due WHERE chores.id = due.id RETURNING due.*""")

    def sql(text):
        return harness.call(db.pool.execute(text))

    async def work(row):
        if row["tenant"] == "crowd":
            await released.wait()
        done.append(row["tenant"])

    async def start():
        return asyncio.create_task(work_on_due(db, claim, Batch("The chore"), work, 100))

    async def release():
        released.set()

    sql("""CREATE TABLE chores AS SELECT id, 'crowd' AS owner, clock_now() AS due_at
           FROM generate_series(1, 300) id""")
    working = harness.call(start())
    try:
        until(lambda: int(sql("SELECT FROM chores WHERE due_at IS NULL").split()[1]) >= 75)
        sql("INSERT INTO chores VALUES (0, 'other', clock_now())")
        until(lambda: done == ["other"])
        harness.call(release())
        until(lambda: len(done) == 301)
    finally:
        working.get_loop().call_soon_threadsafe(working.cancel)


def test_completion_hooks_are_called_for_tenants_in_turn(harness):
    backlog = Sql("""
    INSERT INTO aftermaths (run_id, attempt, tenant_id, due_at)
    SELECT gen_random_uuid(), attempt, md5(attempt::text)::uuid, clock_now() - age
    FROM (VALUES (1, 500, interval '1 hour'), (2, 3, '1 second')) AS t (attempt, count, age),
         generate_series(1, count)""")

    async def claim():
        async with harness.engine.platform.db.transaction() as tx:
            await backlog.all(tx)
            rows = await completion._CLAIM.all(tx)
            await Sql("DELETE FROM aftermaths").all(tx)
        return [row["attempt"] for row in rows]

    assert sorted(harness.call(claim())) == [1] * 25 + [2] * 3


def test_a_tenant_with_many_deletions_gets_no_more_turns_than_another(harness):
    order = []

    async def delete(tenant):
        async with turn_to_delete(harness.engine.platform, tenant):
            order.append(tenant)
            await asyncio.sleep(0)

    async def scenario():
        await asyncio.gather(*map(delete, "aaaaab"))

    harness.call(scenario())
    assert "".join(order) == "aabaaa"


def test_every_job_reports_how_late_it_is_while_no_worker_runs(new_site):
    site = new_site(metrics_token="a-token-for-the-metrics")
    site.serve("--web-only")

    def lateness():
        headers = {"authorization": "Bearer a-token-for-the-metrics"}
        lines = httpx.get(f"{site.url}/metrics", headers=headers).text.splitlines()
        jobs = (line.split('"') for line in lines if line.startswith("headrace_job_late_seconds"))
        return {name: float(rest.split()[1]) for _, name, rest in jobs}

    with site.tenant() as api, platform_admin(site) as admin:
        api.publish("answer: {type: respond}", {"type": "schedule", "config": {"every": "1h"}})
        worker = site.worker()
        until(lambda: site.sql("SELECT FROM periodic_jobs WHERE name = 'prune_old_runs'"))
        worker.stop()
        assert lateness().keys() >= {job.__name__ for job in PERIODIC_JOBS}
        assert "Late<" not in admin.get(f"{site.url}/platform/jobs").text
        site.move_clock(3 * 3600)
        late = lateness()
        assert min(late["fire_schedules"], late["prune_old_runs"]) > 7000
        assert late["move_files"] == 0
        assert "Late<" in admin.get(f"{site.url}/platform/jobs").text
