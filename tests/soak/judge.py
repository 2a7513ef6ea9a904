"""Holds what Headrace says of its runs against what the receiver saw."""

import time
from collections import Counter, defaultdict

from tests.soak.flows import COUNTER, path_of
from tests.support.api import ok

_STUCK_AFTER = 60


def _none(what, found):
    found = list(found)
    assert not found, f"{what}: {len(found)}, such as {found[:5]}"


class Judge:
    def __init__(self, site, api, writer):
        self._site, self._api, self._ledger = site, api, writer

    def _runs(self, **params):
        return self._api.every(f"{self._api.s}/runs", **params)

    def await_the_end(self):
        fewest, since = None, time.monotonic()
        while left := self._site.sql("SELECT id::text, state, due_at, crashes FROM open_runs"):
            if fewest is None or len(left) < fewest:
                fewest, since = len(left), time.monotonic()
            if time.monotonic() - since > _STUCK_AFTER:
                _none("Runs that are stuck", left)
            time.sleep(0.25)

    def settle_doubts(self):
        """As a person would: look each write of Needs attention up at the receiver, and say
        what happened. Nothing else may have failed. Gives the answers."""
        failed, answers = self._runs(status="error"), Counter()
        _none("Runs that failed", (r for r in failed if r["error"]["code"] != "outcome_unknown"))
        listed = self._runs(status="needs_attention")
        known = {run[key] for run in listed for key in ("id", "parent")}
        _none("Doubts outside Needs attention", (r for r in failed if r["id"] not in known))
        for run in listed:
            for doubt in self._api.every(f"/runs/{run['id']}/unresolved"):
                place = {key: doubt[key] for key in ("step", "iteration")}
                arrived = path_of(run["title"], **place) in self._ledger.writes
                answers[resolution := "happened" if arrived else "resend"] += 1
                given = {"resolution": resolution, "send": doubt["send"]}
                ok(self._api.post(f"/runs/{run['id']}/resolve", json=given))
        self.await_the_end()
        _none("Runs that did not go on after their answers", self._runs(status="error"))
        return answers

    def check(self, plan, kinds, acknowledged):
        """`plan` gives the kind of each number. Every run that exists has now made each of its
        writes exactly once. Gives how many runs there are."""
        runs, writes, started = self._runs(), self._ledger.writes, defaultdict(list)
        for run in runs:
            if not run["parent"]:
                started[int(run["title"])].append(run["id"])
        _none("Lost", (n for n, id_ in acknowledged.items() if id_ not in started[n]))
        _none("Started twice", (ids for ids in started.values() if len(ids) > 1))
        _none("Not a success", (run for run in runs if run["status"] != "success"))
        owed = {path_of(n, write) for n in started for write in kinds[plan[n]].writes}
        _none("Writes that never came", owed - writes.keys())
        _none("Writes of no run", writes.keys() - owed)
        _none("Written twice", (p for p in writes if writes[p] > 1 and not p.endswith("/safe")))
        _none("Sent under two keys", (p for p, keys in self._ledger.keys.items() if len(keys) > 1))
        _none("A wrong answer", (p for p, b in self._ledger.bodies.items() if b == b"false"))
        tally = Counter(plan[n] for n in started)
        assert len(runs) - len(started) == tally["subflow"], "Each Subflow step has one child."
        state = {item["key"]: item["value"] for item in self._api.every(f"{self._api.s}/state")}
        assert state.get(COUNTER, 0) == tally["counter"], "Each increment happened once."
        return len(runs)
