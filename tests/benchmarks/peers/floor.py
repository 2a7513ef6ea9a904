"""The floor: no engine, only the fewest committed INSERTs."""

import json

import asyncpg
import uvloop

from tests.benchmarks.peers.common import DATABASE, call_service, serve


async def main():
    async def no_reset(connection):
        """Spare the round trip that asyncpg makes whenever a connection is released."""

    pool = await asyncpg.create_pool(DATABASE, min_size=10, max_size=10, reset=no_reset)
    await pool.execute("CREATE TABLE log (id bigserial PRIMARY KEY, data text)")

    async def commit(data):
        await pool.execute("INSERT INTO log (data) VALUES ($1)", json.dumps(data))

    async def batched(body, steps):
        results = [body["n"] + step for step in range(steps + 1)]
        await commit({"input": body, "results": results})
        return results[-1]

    async def effects3(body):
        n = body["n"]
        for _ in range(3):
            await commit(n)
            n = await call_service(n)
        await commit(n)
        return n

    await serve(
        {
            "respond": lambda body: batched(body, 0),
            "chain10": lambda body: batched(body, 10),
            "effects3": effects3,
            "loop1000": lambda body: batched(body, len(body["items"])),
            "children3": lambda body: batched(body, 3),
        }
    )


uvloop.run(main())
