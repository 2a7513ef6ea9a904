"""Whether a process can do its work."""

import asyncio

import asyncpg

from headrace.base.database import UNAVAILABLE
from headrace.tenants.platform import Platform

_TIMEOUT = 3


async def readiness(platform: Platform) -> tuple[int, dict[str, str]]:
    """An HTTP status and a body. Redis is left out, because runs go on without it."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            sealed = await platform.db.urgent.fetchval(
                "SELECT sealed, clock_now() FROM signing_key"
            )
    except asyncpg.ObjectNotInPrerequisiteStateError:
        # The database's clock refuses a process of an older release.
        return 503, {"status": "old_release"}
    except UNAVAILABLE:
        return 503, {"status": "no_database"}
    if not platform.cipher.opens(sealed):
        return 503, {"status": "old_key"}
    return 200, {"status": "ok"}
