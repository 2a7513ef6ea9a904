"""Real `headrace` processes on a database of their own."""

import asyncio
import itertools
import os
import secrets
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import httpx
import psutil

from headrace.deploy.assembly import open_platform
from headrace.deploy.cli.admin import open_and_set_up_tenant, set_up_tenant
from headrace.deploy.schema import migrate
from headrace.deploy.settings import Settings
from tests.support.api import Api
from tests.support.error_log import ERROR_LOG
from tests.support.event_loop import entered, on_shared_loop
from tests.support.sealed import undeclared
from tests.support.waiting import until

HEADRACE = str(Path(sys.executable).with_name("headrace"))
_REDIS_DATABASES = itertools.cycle(range(16))


def in_thread(work, *arguments):
    """For what starts an event loop: Playwright keeps one running in this thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def block_on(work):
    return in_thread(asyncio.run, work)


def query(url, sql, *values):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetch(sql, *values)
        finally:
            await connection.close()

    return block_on(fetch())


@cache
def _pool(url):
    async def create():
        idle = {"min_size": 0, "max_inactive_connection_lifetime": 1}
        return await asyncpg.create_pool(url, max_size=20, statement_cache_size=0, **idle)

    return on_shared_loop(create())


def new_database(url, template="template1"):
    """A database on the same server, empty unless `template` names another. Gives its URL."""
    name = f"test_{secrets.token_hex(6)}"
    query(url, f"CREATE DATABASE {name} TEMPLATE {template}")
    return url.replace("/postgres?", f"/{name}?")


@cache
def _migrated_template(url):
    """The name of a database that has every table and no row. It is made once for a server."""
    template = new_database(url)
    block_on(migrate(template))
    name = urlsplit(template).path.removeprefix("/")
    query(url, f"ALTER DATABASE {name} IS_TEMPLATE true ALLOW_CONNECTIONS false")
    return name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean_environment():
    return {key: value for key, value in os.environ.items() if not key.startswith("HEADRACE_")}


def execute(arguments, environment, log, program=(HEADRACE,)):
    with log.open("ab") as out:
        return subprocess.Popen([*program, *arguments], env=environment, stdout=out, stderr=out)


class Process:
    def __init__(self, arguments, environment, log, launch=execute):
        ERROR_LOG.watch(log)
        self.log, self.popen = log, launch(arguments, environment, log)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, condition):
        until(lambda: self.popen.poll() is not None or condition(), 90)
        assert self.popen.poll() is None, self.output
        return self

    def kill(self):
        self.stop(signal.SIGKILL)

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(60)


def is_alive(process):
    """Takes a psutil process. One that has ended and is not yet reaped is not alive."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_healthy(url):
    try:
        return httpx.get(f"{url}/healthz", verify=False).status_code == 200
    except httpx.TransportError:
        return False


class Site:
    """One installation: a database, and the processes that a test starts on it."""

    def __init__(self, urls, folder, launch=execute, **settings):
        self._launch = launch
        self.folder, self.processes, self.offset = folder, [], 0
        self.url = f"http://127.0.0.1:{free_port()}"
        defaults = {
            "data": folder,
            "database_url": new_database(urls["postgres"], _migrated_template(urls["postgres"])),
            "redis_url": f"{urls['redis']}?db={next(_REDIS_DATABASES)}",
            "secret_key": "for tests only",
            "base_url": self.url,
            "allow_hosts": "127.0.0.1",
        }
        self.settings = Settings(**defaults | settings)
        self._platform = None
        if "database_url" in settings:
            block_on(migrate(self.settings.database_url))

    def environment(self, **settings):
        given = self.settings.model_dump() | settings
        return clean_environment() | {f"HEADRACE_{k.upper()}": str(v) for k, v in given.items()}

    def start(self, *arguments, **settings):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.environment(**settings), log, self._launch))
        return self.processes[-1]

    def serve(self, *flags, port=None, **settings):
        port = str(port or self.url.rpartition(":")[2])
        process = self.start("serve", "--port", port, *flags, **settings)
        return process.wait_for(lambda: is_healthy(f"http://127.0.0.1:{port}"))

    def worker(self, **settings):
        process = self.start("worker", **settings)
        return process.wait_for(lambda: "ready" in process.output)

    def tenant(self, name="Acme", owner=None):
        """A new tenant, and a client with its owner's token."""
        owner = owner or f"owner-{secrets.token_hex(4)}@example.com"
        if self._platform:
            made = on_shared_loop(set_up_tenant(self._platform, name, owner))
        else:
            made = on_shared_loop(open_and_set_up_tenant(self.settings, name, owner))
        return Api(self.url, owner=owner, **made)

    @contextmanager
    def making_many_tenants(self):
        """Keeps the connections that `tenant` opens. They count as a running Headrace process."""
        with entered(open_platform(self.settings)) as self._platform:
            yield
        self._platform = None

    def sql(self, sql, *values):
        """The connection is kept for a second, so that asking again and again is cheap."""
        return on_shared_loop(_pool(self.settings.database_url).fetch(sql, *values))

    def move_clock(self, seconds):
        """Processes notice within a second. Leases run out too, so use a site of your own."""
        self.offset += seconds
        self.sql(
            "CREATE OR REPLACE FUNCTION clock_now() RETURNS timestamptz STABLE "
            f"RETURN statement_timestamp() + interval '{self.offset} seconds'"
        )

    def close(self):
        """Fails if a process logged an unexpected error, or an undeclared column is sealed."""
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            process.popen.wait(60)
        ERROR_LOG.check()
        missed = undeclared(self.sql, self.settings.secret_key)
        assert not missed, f"Declare these with sealed_column(), or a new key loses them: {missed}"
