"""Where an outside service ends a Wait step."""

import hmac

from litestar import post
from litestar.params import FromPath

from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import Gone, NotFound
from headrace.base.times import iso
from headrace.engine.declarations.inputs import WithFiles
from headrace.engine.runs import callbacks, signals
from headrace.engine.runs.engine import Engine
from headrace.features.files.uploads import keep_uploads
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.public.deliveries import headers_of, read_body

_VERSION = Sql("SELECT version_id FROM runs JOIN open_runs USING (id) WHERE id = :id")


@post("/callbacks/{run:str}/{tag:str}/{signature:str}", opt=needs("anyone"), status_code=202)
async def call_back(
    request: Request, run: FromPath[str], tag: FromPath[str], signature: FromPath[str]
) -> ApiResponse:
    engine, platform = request.engine, request.engine.platform
    if not hmac.compare_digest(
        signature.encode(), callbacks.signature(platform, run, tag).encode()
    ):
        raise NotFound("There is no such callback address.")
    name = callbacks.signal_for(tag)
    body = await read_body(run, headers_of(request), await request.body())
    too_late = False
    if type(body) is WithFiles:
        body = await _with_files_kept(engine, run, name, body)
        too_late = body is None
    call = {"body": body, "received_at": iso(platform.clock.now())}
    async with platform.db.transaction() as tx:
        outcome = "late" if too_late else await signals.send(engine, tx, run, name, call)
        first = call if outcome == "sent" else await signals.read(tx, run, name)
    if first is None:
        raise Gone("The wait timed out before this call.", "timed_out")
    if first is signals.NO_SIGNAL:
        raise Gone("The run has ended.", "run_ended")
    return respond({"run_id": run, "first": outcome == "sent"}, 202)


async def _with_files_kept(engine: Engine, run: str, name: str, body: WithFiles) -> Json:
    """None for a call that comes too late to be used."""
    pool = engine.platform.db.pool
    row = await _VERSION.first(pool, id=run)
    if not row or await signals.read(pool, run, name) is not signals.NO_SIGNAL:
        return None
    version = await engine.versions.get(row["version_id"])
    return await keep_uploads(engine, version.scope, body, f"{run} {name}")
