"""Every test runs on real PostgreSQL and Redis, most through real `headrace` processes."""

import asyncio
import gc
import logging
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import pytest
import trustme
from hypothesis import settings

from headrace.deploy.embedded import embedded
from tests.support import cheap_passwords
from tests.support.dns import Dns
from tests.support.error_log import ERROR_LOG
from tests.support.forking import Forked
from tests.support.harness import Harness, running_engine
from tests.support.mailbox import Mailbox
from tests.support.models import Models
from tests.support.oidc import OidcProvider
from tests.support.receiver import Receiver
from tests.support.servers import Site, execute, query

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(20_000)


def _estimated_seconds(item):
    if item.get_closest_marker("slow"):
        return 20
    if {"browser", "new_site", "install"} & set(item.fixturenames):
        return 2
    return 0.4 if "servers" in item.fixturenames else 0.05


def pytest_collection_modifyitems(config, items):
    """Workers take whole files, the longest first, so that none is left working alone."""
    if hasattr(config, "workerinput"):
        seconds = Counter()
        for item in items:
            seconds[item.path] += _estimated_seconds(item)
        items.sort(key=lambda item: (-seconds[item.path], item.path))
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    result = yield
    ERROR_LOG.check()
    return result


@pytest.fixture(autouse=True)
def error_log():
    """An ERROR record in any process fails the test, unless it calls `error_log.expect`."""
    logging.getLogger().addHandler(ERROR_LOG)
    yield ERROR_LOG
    ERROR_LOG.end_test()


@pytest.fixture(autouse=True)
def no_running_loop(request):
    """Playwright leaves its event loop marked as running in this thread, which would make
    `asyncio.run` fail in whichever tests happen to follow a browser's."""
    playwrights = asyncio._get_running_loop()
    if "browser" in request.fixturenames:
        yield
        return
    asyncio._set_running_loop(None)
    yield
    asyncio._set_running_loop(playwrights)


@pytest.fixture(scope="session", autouse=True)
def no_public_authorities(tmp_path_factory):
    """No test calls a public host, and every httpx client would spend 25 ms on their bundle."""
    bundle = tmp_path_factory.mktemp("trust") / "authority.pem"
    trustme.CA().cert_pem.write_to_path(bundle)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(bundle))
        yield


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("servers"), postgres=True, redis=True) as urls:
        # Syncing matters only if the machine crashes, and most databases last for seconds.
        for setting in ("fsync", "full_page_writes", "autovacuum"):
            query(urls["postgres"], f"ALTER SYSTEM SET {setting} = off")
        query(urls["postgres"], "SELECT pg_reload_conf()")
        yield urls


@pytest.fixture(scope="session")
def smtp():
    with closing(Mailbox()) as server:
        yield server


@pytest.fixture
def mailbox(smtp):
    """The mail server of `site`, emptied. A new site uses it with `smtp_url=mailbox.url`."""
    for kept in (smtp.received, smtp.alerts, smtp.answered, smtp.refuse, smtp.after_data):
        kept.clear()
    smtp.replying.set()
    return smtp


@pytest.fixture(scope="session")
def dns():
    with closing(Dns()) as server:
        yield server


@pytest.fixture(scope="session")
def site(servers, smtp, dns, tmp_path_factory):
    """A server that most tests share. Each keeps to a tenant of its own."""
    outside = {"smtp_url": smtp.url, "dns_server": dns.address}
    folder = tmp_path_factory.mktemp("site")
    launch = partial(execute, program=cheap_passwords.COMMAND)
    with closing(Site(servers, folder, launch, **outside)) as shared:
        shared.serve()
        with shared.making_many_tenants():
            yield shared


@pytest.fixture
def new_site(servers, dns, tmp_path_factory):
    """Makes a site with no process yet, for a test that kills processes or moves the clock."""
    with ExitStack() as stack:

        def make(launch=Forked, **given):
            folder = tmp_path_factory.mktemp("site")
            own = Site(servers, folder, launch, dns_server=dns.address, **given)
            return stack.enter_context(closing(own))

        yield make


@pytest.fixture
def api(site):
    with site.tenant() as client:
        yield client


@pytest.fixture(scope="module")
def engine(servers, smtp, dns, tmp_path_factory):
    """An engine inside this process, on a database of its own."""
    outside = {"smtp_url": smtp.url, "dns_server": dns.address}
    with (
        closing(Site(servers, tmp_path_factory.mktemp("engine"), **outside)) as own,
        running_engine(own) as running,
    ):
        yield running


@pytest.fixture
def harness(engine):
    """Runs steps and flows with no HTTP server, in a tenant of its own."""
    return Harness(engine)


@pytest.fixture
def receiver():
    with closing(Receiver()) as server:
        yield server


@pytest.fixture
def models():
    with closing(Models()) as server:
        yield server


@pytest.fixture(scope="session")
def oidc():
    with closing(OidcProvider()) as provider:
        yield provider
