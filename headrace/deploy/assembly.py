"""From settings to a running engine."""

import logging
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from headrace.deploy.embedded import embedded
from headrace.deploy.settings import Settings
from headrace.engine import runtime
from headrace.tenants.cipher import Cipher
from headrace.tenants.database import Clock, open_database
from headrace.tenants.network import Network
from headrace.tenants.platform import Platform
from headrace.tenants.rates import Rates


def set_up_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")


@contextmanager
def prepared(served_at: str | None = None, redis: bool = True) -> Iterator[Settings]:
    """The settings with every default filled in, and the embedded servers running."""
    set_up_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings = Settings()
    data = settings.data = settings.data.expanduser().resolve()
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.secret_key = settings.secret_key or _generated_key(data / "secret.key")
    address = data / "address"
    if served_at:
        address.write_text(settings.base_url or served_at)
    known = address.read_text() if address.exists() else "http://127.0.0.1:8000"
    settings.base_url = (settings.base_url or known).rstrip("/")
    with embedded(data, not settings.database_url, redis and not settings.redis_url) as urls:
        settings.database_url = urls.get("postgres", settings.database_url)
        settings.redis_url = urls.get("redis", settings.redis_url if redis else "")
        yield settings


def _generated_key(path: Path) -> str:
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


@asynccontextmanager
async def open_platform(settings: Settings) -> AsyncIterator[Platform]:
    allowed = [host.strip() for host in settings.allow_hosts.split(",") if host.strip()]
    async with (
        open_database(settings.database_url, settings.database_connections) as db,
        aclosing(Network(allowed)) as network,
    ):
        clock, cipher = Clock(), Cipher(settings.secret_key)
        await clock.set_by(db)
        yield Platform(db, clock, cipher, network, Rates(db, clock), settings.base_url)


@asynccontextmanager
async def open_engine(settings: Settings) -> AsyncIterator[runtime.Engine]:
    async with (
        open_platform(settings) as platform,
        runtime.open_engine(platform, settings.redis_url or None, settings.slots) as engine,
    ):
        yield engine
