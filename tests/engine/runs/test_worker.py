import asyncio
import gc

from headrace.engine.runs.queue.wakeups import connect
from tests.support.servers import block_on


def test_a_shutdown_at_the_end_of_a_redis_transaction_logs_no_error(servers, error_log):
    async def stop_midway():
        redis = connect(servers["redis"])
        pipeline = redis.pipeline()
        await pipeline.watch("key")
        closing = asyncio.create_task(pipeline.aclose())
        await asyncio.sleep(0)
        assert closing.cancel()
        await asyncio.wait([closing])
        del pipeline, closing
        await redis.connection_pool.disconnect()
        gc.collect()

    block_on(stop_midway())
    assert not error_log.matching("Unclosed")
