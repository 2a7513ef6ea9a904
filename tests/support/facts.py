"""A Fact Base, through the API."""

from headrace.base import data
from tests.support.api import ok


class Facts:
    def __init__(self, api, slug="shop"):
        self.api, self.slug, self.path = api, slug, f"{api.s}/fact-bases/{slug}"
        ok(api.put(self.path, json={}))

    def ask(self, sql, role="reader", **params):
        body = data.encode({"sql": sql, "role": role, "params": params})
        return self.api.post(f"{self.path}/sql", content=body)

    def rows(self, sql, role="reader", **params):
        """With every digit."""
        ok(answer := self.ask(sql, role, **params))
        return data.decode(answer.content)["rows"]

    def value(self, sql, **params):
        ((value,),) = (row.values() for row in self.rows(sql, **params))
        return value

    def write(self, sql):
        return ok(self.ask(sql, "writer"))

    def save(self, slug, sql, role):
        return self.api.put(f"{self.path}/queries/{slug}", json={"sql": sql, "role": role})

    def load(self, table, content, **options):
        return self.api.post(f"{self.path}/tables/{table}/import", content=content, params=options)

    def step(self, kind="run_query", policy=None, **config):
        box = {"type": kind, "config": {"fact_base": self.slug} | config, "policy": policy or {}}
        answer = {"type": "respond", "config": {"body": "{{ $.it }}"}}
        return {"it": box | {"next": "answer"}, "answer": answer}
