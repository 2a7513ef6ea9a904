"""Where an outside service ends a Wait step."""

import hmac

from litestar import post
from litestar.params import FromPath

from headrace.base.errors import Gone, NotFound
from headrace.base.times import iso
from headrace.engine import callbacks
from headrace.engine.runs import signals
from headrace.web.answers import Answer, answer
from headrace.web.guard import needs
from headrace.web.public.deliveries import headers_of, read_body
from headrace.web.request import Call


@post("/callbacks/{run:str}/{tag:str}/{signature:str}", opt=needs("anyone"), status_code=202)
async def call_back(
    request: Call, run: FromPath[str], tag: FromPath[str], signature: FromPath[str]
) -> Answer:
    engine, platform = request.engine, request.engine.platform
    if not hmac.compare_digest(
        signature.encode(), callbacks.signature(platform, run, tag).encode()
    ):
        raise NotFound("There is no such callback address.")
    name = callbacks.signal_for(tag)
    body = await read_body(run, headers_of(request), await request.body())
    call = {"body": body, "received_at": iso(platform.clock.now())}
    async with platform.db.transaction() as tx:
        outcome = await signals.send(engine, tx, run, name, call)
        first = call if outcome == "sent" else await signals.read(tx, run, name)
    if first is None:
        raise Gone("The wait timed out before this call.", "timed_out")
    if first is signals.NO_SIGNAL:
        raise Gone("The run has ended.", "run_ended")
    return answer({"run_id": run, "first": outcome == "sent"}, 202)
