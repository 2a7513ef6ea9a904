"""Commits that are sent together succeed and fail one by one."""

import asyncio

import asyncpg
import pytest

from headrace.base.database import Sql, open_database
from headrace.engine.runs.commit_batcher import CommitBatcher
from tests.support.servers import block_on, new_database

ADD = Sql("INSERT INTO rows SELECT :id WHERE :wanted RETURNING id, txid_current() AS tx")
TOUCH = Sql("UPDATE rows SET id = id WHERE id = :id RETURNING id")


def on_a_table(servers, work):
    async def run(url):
        async with open_database(url, 4) as db:
            await db.pool.execute("CREATE TABLE rows (id text PRIMARY KEY)")
            await db.pool.execute("INSERT INTO rows VALUES ('old'), ('other')")
            return await work(db, CommitBatcher(db))

    return block_on(run(new_database(servers["postgres"])))


def adding(**wanted):
    def work(db, commit_batcher):
        commits = (commit_batcher.send(ADD, {"id": id_, "wanted": w}) for id_, w in wanted.items())
        return asyncio.gather(*commits, return_exceptions=True)

    return work


def test_commits_of_one_moment_share_a_transaction_and_each_gets_its_own_row(servers):
    a, refused, b = on_a_table(servers, adding(a=True, refused=False, b=True))
    assert (a["id"], refused, b["id"]) == ("a", None, "b")
    assert a["tx"] == b["tx"]


def test_one_bad_row_fails_alone(servers):
    a, old, b = on_a_table(servers, adding(a=True, old=True, b=True))
    assert (a["id"], type(old), b["id"]) == ("a", asyncpg.UniqueViolationError, "b")


def test_a_locked_row_holds_up_no_other(servers):
    async def work(db, commit_batcher):
        async with db.transaction() as tx:
            await TOUCH.all(tx, id="old")
            held, free = (
                asyncio.create_task(commit_batcher.send(TOUCH, {"id": id_}))
                for id_ in ("old", "other")
            )
            first = (await free)["id"], held.done()
        return first, (await held)["id"]

    assert on_a_table(servers, work) == (("other", False), "old")


def test_a_lone_commit_that_a_lock_holds_up_does_not_hold_up_the_next(servers):
    async def work(db, commit_batcher):
        async with db.transaction() as tx:
            await TOUCH.all(tx, id="old")
            held = asyncio.create_task(commit_batcher.send(TOUCH, {"id": "old"}))
            while not await db.pool.fetchval("SELECT count(*) FROM pg_locks WHERE NOT granted"):
                pass
            first = (await commit_batcher.send(TOUCH, {"id": "other"}))["id"], held.done()
        return first, (await held)["id"]

    assert on_a_table(servers, work) == (("other", False), "old")


@pytest.mark.parametrize("turns", [1, 2, 5])
def test_cancelling_the_first_commit_of_a_batch_at_any_moment_spares_the_others(servers, turns):
    async def work(db, commit_batcher):
        first, *others = (
            asyncio.create_task(commit_batcher.send(ADD, {"id": id_, "wanted": True}))
            for id_ in "abc"
        )
        for _ in range(turns):
            await asyncio.sleep(0)
        first.cancel()
        return [row["id"] for row in await asyncio.gather(*others)], first.cancelled()

    assert on_a_table(servers, work) == (["b", "c"], True)
