"""The files of a multipart body that is to start a run."""

import asyncio
from dataclasses import replace

from headrace.base import data
from headrace.base.computing import compute
from headrace.base.names import digest, new_id
from headrace.engine.files.uploads import described, keep_uploads
from headrace.engine.firing.screening import screen
from headrace.engine.flows.versions import Target
from headrace.engine.runs.launch import Launch
from headrace.engine.runs.starting import StaleTarget, is_used
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql

_UNCHANGED = Sql("SELECT FROM flows WHERE id = :id AND stamp = :stamp")


async def keep_files(engine: Engine, target: Target, launch: Launch) -> Launch:
    """No file is kept for a delivery that is filtered out, a repeat, or let in by an old secret."""
    version, platform, sent = target.version, engine.platform, launch.payload
    seen = await asyncio.to_thread(described, sent)
    launch = replace(launch, payload=seen, fingerprint=digest(data.encode(seen).decode()))
    if not await _UNCHANGED.all(platform.db.pool, id=version.flow_id, stamp=target.stamp):
        raise StaleTarget
    key = launch.stored_key(version) if launch.key else None
    if await is_used(engine, key):
        return launch
    if not await compute(version.scope.tenant.id, screen, target, launch, platform.clock):
        return launch
    kept = await keep_uploads(engine, version.scope, sent, key.hex() if key else new_id())
    return replace(launch, payload=kept)
