"""Agents, through the API."""

from tests.support.api import ok


class Agent:
    """A draft on the Connection `models`."""

    def __init__(self, api, slug="helper", **definition):
        self.api, self.slug, self.path = api, slug, f"{api.s}/agents/{slug}"
        given = {"name": slug.title(), "connection": "models"} | definition
        self.problems = ok(api.put(self.path, json=given))["problems"]

    def publish(self):
        ok(self.api.post(f"{self.path}/publish"), 201)
        return self

    def run(self, task="Go"):
        return ok(self.api.post(f"{self.path}/runs?wait=60", json={"input": task}), 200)

    def start(self, task="Go"):
        return ok(self.api.post(f"{self.path}/runs", json={"input": task}), 202)["id"]

    def steps(self, **policy):
        """A flow's, which runs this Agent and answers with its output."""
        config = {"agent": self.slug, "input": "Go"}
        return {
            "it": {"type": "run_agent", "config": config, "policy": policy, "next": "say"},
            "say": {"type": "respond", "config": {"body": "{{ $.it }}"}},
        }


def tools(*flows):
    return [{"flow": flow.slug} for flow in flows]


def generate(then=None, **more):
    config = {"connection": "models", "prompt": "Write"}
    return {"type": "ai_generate", "config": config, "next": then or {}} | more
