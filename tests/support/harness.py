"""Runs one step or a small flow on a real engine and PostgreSQL, inside the test's process.

    def test_shout(harness):
        assert harness.output("shout", {"text": "hello"}) == {"text": "HELLO"}

There is no HTTP server, so a debugger or `monkeypatch` reaches the step. Runs and trail items look
as they do in the REST API, and the methods that `Api` also has work as they do there.
"""

import json
import secrets
from contextlib import contextmanager

from headrace.base import data
from headrace.deploy.assembly import open_engine
from headrace.engine.flows.drafts import save_draft
from headrace.engine.flows.publishing import publish
from headrace.engine.runs.reading import WaitOptions, await_run, get_run
from headrace.engine.runs.requests import RunRequest, by_hand
from headrace.engine.runs.starting import run_flow
from headrace.features.monitoring.trail import TrailFilter
from headrace.features.monitoring.trail_items import read_trail
from headrace.tenants.solutions import create_tenant
from tests.support.api import document
from tests.support.event_loop import entered, on_shared_loop
from tests.support.waiting import until

_TO_THE_END = WaitOptions(60)


@contextmanager
def running_engine(site):
    """An engine on the database of a Site that has no process. It needs no Redis."""
    with entered(open_engine(site.settings.model_copy(update={"redis_url": ""}))) as engine:
        yield engine


def _as_received(value):
    """As the server reads it from a request: fractions are Decimals."""
    return data.decode(json.dumps(value).encode())


def _as_answered(value):
    return json.loads(data.encode(value))


class Harness:
    """A new tenant on `engine`. With `call` and `scope`, a test can set up any resource."""

    def __init__(self, engine):
        self.engine = engine
        self.scope = self.call(self._create_tenant())

    async def _create_tenant(self):
        platform = self.engine.platform
        async with platform.db.service_transaction() as tx:
            return await create_tenant(platform, tx, "Acme")

    def call(self, work):
        """Gives the result of a coroutine, which runs on the engine's event loop."""
        return on_shared_loop(work)

    def step(self, kind, config=None, payload=None, **fields):
        """Runs one step, and gives its trail item. `fields` are such as `policy`."""
        run = self.run({"it": {"type": kind, "config": config or {}} | fields}, payload)
        return self.steps(run)["it"]

    def output(self, kind, config=None, payload=None, **fields):
        """Runs one step, which must succeed, and gives its output."""
        item = self.step(kind, config, payload, **fields)
        assert item["status"] == "success", item["error"]
        return item["output"]

    def publish(self, steps, trigger="manual", slug=None, **more):
        slug = slug or f"flow-{secrets.token_hex(4)}"
        self.call(save_draft(self.scope, slug, _as_received(document(steps, trigger, **more))))
        self.call(publish(self.scope, slug))
        return PublishedFlow(self, slug)

    def run(self, steps, payload=None, **more):
        """Publishes a flow, runs it, and gives the ended run."""
        return self.publish(steps, **more).run(payload)

    def ended(self, run_id):
        run = self.call(await_run(self.engine, self.scope, run_id, _TO_THE_END))
        assert not run.open, run.public()
        return _as_answered(run.public())

    def reaches(self, run_id, status):
        until(lambda: self.call(get_run(self.scope, run_id)).status == status)
        return _as_answered(self.call(get_run(self.scope, run_id)).public())

    def trail(self, run):
        stored, items, cursor = self.call(get_run(self.scope, run["id"])), [], ""
        while cursor is not None:
            page = read_trail(self.scope, stored, TrailFilter(), cursor, 1000, items.append)
            cursor = self.call(page)
        return [*map(json.loads, items)]

    def steps(self, run):
        """The trail's last item for each step."""
        return {item["step"]: item for item in self.trail(run)}


class PublishedFlow:
    def __init__(self, harness, slug):
        self._harness, self.slug = harness, slug

    def run(self, payload=None):
        run = self._launch(payload, _TO_THE_END)
        assert not run.open, run.public()
        return _as_answered(run.public())

    def start(self, payload=None):
        """Gives the run's id."""
        return self._launch(payload, WaitOptions()).id

    def _launch(self, payload, patience):
        engine, scope = self._harness.engine, self._harness.scope
        launch = RunRequest(
            "manual", _as_received({} if payload is None else payload), by_hand(scope)
        )
        return self._harness.call(run_flow(engine, scope, self.slug, launch, patience))
