"""The world outside: senders, people who answer forms, and the receiver with its ledger."""

import asyncio
import random
from collections import Counter, defaultdict
from contextlib import suppress

import aiohttp
from aiohttp import web


class Ledger:
    """Counts each write as it arrives, and takes a moment to answer, so that kills find some
    in flight."""

    def __init__(self):
        self.writes, self.keys, self.bodies = Counter(), defaultdict(set), {}
        self.awaited = {}

    async def receive(self, request):
        if request.method == "POST":
            self.writes[request.path] += 1
            self.keys[request.path].add(request.headers["idempotency-key"])
            if arrived := self.awaited.get(int(request.path.split("/")[1])):
                arrived.set()
            with suppress(ConnectionError):
                self.bodies[request.path] = await request.read()
        await asyncio.sleep(float(request.query.get("seconds", 0.02)))
        return web.Response(text="{}", content_type="application/json")


class Traffic:
    def __init__(self, session, urls, api, writer):
        self._session, self._urls, self._api, self._ledger = session, urls, api, writer
        self.acknowledged = {}
        """The run's id, by its number."""
        self.answers = Counter()
        self.wrong = []

    async def _ask(self, method, path, expected, headers=None, **request):
        """The status and the body; 0 if the server gave no answer, or said to try again."""
        headers = {"authorization": f"Bearer {self._api.token}"} | (headers or {})
        url = random.choice(self._urls) + path
        try:
            async with self._session.request(method, url, headers=headers, **request) as response:
                status, body = response.status, await response.json(content_type=None)
        except aiohttp.ClientError:
            status = "none"
        self.answers[status] += 1
        if status in expected:
            return status, body
        if status != "none" and not (status in (429, 503) and "retry-after" in response.headers):
            self.wrong.append(f"{method} {path} was answered {status}: {body}")
        await asyncio.sleep(0.2)
        return 0, None

    async def send(self, n, path, keyed):
        """With a key it insists. Without, it asks once: the run may or may not exist then.
        It waits a while for the run's first write, so that senders keep to the workers' pace."""
        headers = {"idempotency-key": str(n)} if keyed else {}
        self._ledger.awaited[n] = arrived = asyncio.Event()
        while True:
            status, body = await self._ask("POST", path, (200, 202), headers, json={"n": n})
            if status or not keyed or self.wrong:
                break
        if status:
            self.acknowledged[n] = body.get("run_id") or body["id"]
            with suppress(TimeoutError):
                await asyncio.wait_for(arrived.wait(), 1)
        del self._ledger.awaited[n]

    async def keep_answering_forms(self):
        """An acknowledged answer is never given again, so a lost one leaves its run stuck."""
        answered = set()

        async def answer(form):
            path = f"/api/v1/runs/{form['run_id']}/forms/{form['id']}"
            given = {"values": {"word": form["run_id"]}}
            if (await self._ask("POST", path, (200, 201, 410), json=given))[0]:
                answered.add(form["id"])

        while True:
            status, found = await self._ask("GET", f"/api/v1{self._api.s}/inbox/forms", (200,))
            forms = [f for f in found["items"] if f["id"] not in answered] if status else []
            await asyncio.gather(*map(answer, forms), asyncio.sleep(0.3))
