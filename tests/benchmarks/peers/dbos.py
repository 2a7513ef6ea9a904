"""DBOS Transact: async workflows called in the request, with a checkpoint for each step."""

import uvloop
from dbos import DBOS

from tests.benchmarks.peers.common import DATABASE, call_service, serve


@DBOS.step()
async def add_one(n):
    return n + 1


@DBOS.step()
async def effect(n):
    return await call_service(n)


@DBOS.workflow()
async def respond(body):
    return body["n"]


@DBOS.workflow()
async def chain10(body):
    n = body["n"]
    for _ in range(10):
        n = await add_one(n)
    return n


@DBOS.workflow()
async def effects3(body):
    n = body["n"]
    for _ in range(3):
        n = await effect(n)
    return n


@DBOS.workflow()
async def loop1000(body):
    return len([await add_one(item) for item in body["items"]])


@DBOS.workflow()
async def child(n):
    return await add_one(n)


@DBOS.workflow()
async def children3(body):
    n = body["n"]
    for _ in range(3):
        n = await child(n)
    return n


async def main():
    # On a disk that syncs slowly, raise the pool and the threads.
    config = {
        "name": "bench",
        "system_database_url": DATABASE,
        "sys_db_pool_size": 4,
        "max_executor_threads": 2,
        "db_engine_kwargs": {"pool_pre_ping": False},
        "enable_otlp": False,
        "log_level": "WARNING",
    }
    DBOS(config=config)
    DBOS.launch()
    workloads = respond, chain10, effects3, loop1000, children3
    await serve({each.__name__: each for each in workloads})


uvloop.run(main())
