"""A client that uses the REST API and webhooks as a user would."""

import hmac
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from ruamel.yaml import YAML

from tests.support.waiting import until


def document(steps, trigger="manual", **more):
    """A flow whose trigger leads to its first step. `steps` is a dict, or YAML text."""
    steps = YAML(typ="safe").load(steps) if isinstance(steps, str) else steps
    trigger = {"type": trigger} if isinstance(trigger, str) else trigger
    start = {"next": next(iter(steps))} | trigger
    return {"name": f"Flow {secrets.token_hex(4)}", "trigger": start, "steps": steps} | more


def ok(response, *statuses):
    assert response.status_code in (statuses or range(200, 300)), response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """Gives the problem document's `detail`."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code or problem["code"])
    return problem["detail"]


def at_once(count, call):
    """Gives the results of `call(number)`, from threads that start together."""
    barrier = threading.Barrier(count)

    def together(number):
        barrier.wait()
        return call(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(together, range(count)))


class Api(httpx.Client):
    def __init__(self, url, token, tenant=None, solution="main", invite_url=None, owner=None):
        headers = {"authorization": f"Bearer {token}"}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=70, verify=False)
        self.url, self.token, self.tenant, self.solution = url, token, tenant, solution
        self.invite_url, self.owner = invite_url, owner
        self.s = f"/solutions/{solution}"

    def as_role(self, role, solution=None, **fields):
        """A client with a new token. With `solution`, the token is limited to that one."""
        wanted = {"name": role, "role": role, "solution": solution} | fields
        token = ok(self.post("/tokens", json=wanted), 201)["token"]
        return Api(self.url, token, self.tenant, solution or self.solution)

    def draft(self, steps, trigger="manual", slug=None, **more):
        flow = Flow(self, slug or f"flow-{secrets.token_hex(4)}")
        flow.problems = ok(self.put(flow.path, json=document(steps, trigger, **more)))["problems"]
        return flow

    def publish(self, steps, trigger="manual", slug=None, **more):
        """Saves, publishes and enables."""
        flow = self.draft(steps, trigger, slug, **more)
        ok(self.post(f"{flow.path}/publish"), 201)
        ok(self.post(f"{flow.path}/enable"))
        return flow

    def run(self, steps, payload=None, **more):
        """Publishes a flow, runs it, and gives the ended run."""
        return self.publish(steps, **more).run(payload)

    def ended(self, run_id):
        run = ok(self.get(f"/runs/{run_id}?wait=60"))
        assert run["ended_at"], run
        return run

    def reaches(self, run_id, status):
        return until(lambda: (run := ok(self.get(f"/runs/{run_id}")))["status"] == status and run)

    def every(self, path, **params):
        """All the items of a paged list."""
        items, cursor = [], ""
        while cursor is not None:
            found = ok(self.get(path, params={"cursor": cursor, "limit": 1000} | params))
            items, cursor = items + found["items"], found["next"]
        return items

    def trail(self, run):
        return self.every(f"/runs/{run['id']}/steps")

    def steps(self, run):
        """The trail's last item for each step."""
        return {item["step"]: item for item in self.trail(run)}


class Flow:
    def __init__(self, api, slug):
        self.api, self.slug, self.path = api, slug, f"{api.s}/flows/{slug}"
        self.hook = None

    def run(self, payload=None):
        return ok(self.api.post(f"{self.path}/runs?wait=60", json=payload or {}), 200)

    def start(self, payload=None):
        """Gives the run's id."""
        return ok(self.api.post(f"{self.path}/runs", json=payload or {}), 202)["id"]

    def runs(self, **params):
        return self.api.every(f"{self.path}/runs", **params)

    def signature(self, body):
        """The header that signs these bytes."""
        self.hook = self.hook or ok(self.api.post(f"{self.path}/webhook/reveal"))
        digest = hmac.digest(self.hook["secret"].encode(), body, "sha256")
        return {"x-flow-signature": f"sha256={digest.hex()}"}

    def deliver(self, body=b"{}", headers=None, **params):
        """A signed call to the webhook."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = self.signature(body) | (headers or {})
        request = httpx.Request(
            "POST", self.hook["url"], content=body, headers=headers, params=params
        )
        request.extensions["timeout"] = self.api.timeout.as_dict()
        return self.api.send(request)
