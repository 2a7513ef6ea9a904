"""Queueing on three worker processes, one of which is killed while it makes a call."""

import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from urllib.parse import urlsplit

from headrace.engine.flows.settings import PRIORITIES
from tests.support.waiting import until

_SERVICE_TIME = 0.003
_SENDERS = 4


class Drill:
    """Each method asserts its promise, and gives what it saw. With one slot for each worker, the
    dead worker's only lease is cut short, so that nobody waits ten seconds for it."""

    def __init__(self, site, receiver, slots):
        self._site, self._receiver, self._slots = site, receiver, slots
        self._workers, self._names, self._lock = {}, count(), threading.Lock()
        site.serve(slots=0)
        self._api = site.tenant()
        receiver.answer = self._answer

    def _begin(self, runs):
        """A worker has a base URL of its own, by which the receiver knows who is calling."""
        while len(self._workers) < 3:
            name = f"worker-{next(self._names)}.example.com"
            self._workers[name] = self._site.start(
                "worker", slots=self._slots, base_url=f"https://{name}"
            )
        for worker in self._workers.values():
            worker.wait_for(lambda worker=worker: "ready" in worker.output)
        self._runs, self._calls, self._cut_off = runs, [], None
        self._at_once, self._most = Counter(), Counter()
        self._began = time.monotonic()

    def _answer(self, received):
        call = received.json | {"idempotency_key": received.headers["idempotency-key"]}
        with self._lock:
            self._calls.append(call)
            is_midway = len(self._calls) == self._runs // 2
            self._at_once[call["key"]] += 1
            self._most |= self._at_once
        if is_midway:
            self._workers.pop(urlsplit(call["url"]).hostname).kill()
        time.sleep(_SERVICE_TIME)
        with self._lock:
            self._at_once -= Counter([call["key"]])
        if is_midway:
            self._cut_off = call["url"].rpartition("/")[2]
        return 200, {}

    def _publish(self, **settings):
        body = {"key": "{{ $.trigger.key }}", "n": "{{ $.trigger.n }}", "url": "{{ $.run.url }}"}
        config = {"method": "POST", "url": self._receiver.url, "body": body}
        step = {"type": "http_request", "config": config, "policy": {"idempotent": True}}
        return self._api.publish({"send": step}, settings=settings)

    def _finish(self, *flows):
        """Gives the runs and what was seen. Only the dead worker's calls are made twice."""
        until(lambda: self._cut_off, 900)
        if self._slots == 1:
            self._site.sql("UPDATE open_runs SET due_at = clock_now() WHERE id = $1", self._cut_off)
        until(lambda: len(self._calls) > self._runs, 900)
        until(lambda: not self._site.sql("SELECT FROM open_runs LIMIT 1"), 900)
        seconds, runs = time.monotonic() - self._began, [flow.runs() for flow in flows]
        assert Counter(run["status"] for each in runs for run in each) == {"success": self._runs}
        assert len({call["idempotency_key"] for call in self._calls}) == self._runs
        resent = len(self._calls) - self._runs
        assert 1 <= resent <= self._slots
        return runs, {"runs": self._runs, "resent": resent, "seconds": seconds}

    def ordered_keys(self, keys, each):
        flow = self._publish(run_type={"mode": "ordered", "key": "$.trigger.key"})
        self._begin(keys * each)

        def send(sender):
            for n in range(each):
                for key in range(sender, keys, _SENDERS):
                    flow.start({"key": key, "n": n})

        with ThreadPoolExecutor(_SENDERS) as pool:
            list(pool.map(send, range(_SENDERS)))
        seen, arrived = self._finish(flow)[1], defaultdict(list)
        for call in self._calls:
            arrived[call["key"]].append(call["n"])
        assert len(arrived) == keys
        for numbers in arrived.values():
            assert numbers == sorted(numbers) and set(numbers) == set(range(each))
        assert set(self._most.values()) == {1}
        return seen | {"saw": "in order, at most 1 at once for a key"}

    def limit_of_two(self, runs):
        flow = self._publish(max_concurrent=2)
        self._begin(runs)
        with ThreadPoolExecutor(_SENDERS) as pool:
            list(pool.map(lambda n: flow.start({"key": 0, "n": n}), range(runs)))
        seen = self._finish(flow)[1]
        assert self._most[0] <= 2
        return seen | {"saw": f"at most {self._most[0]} at once"}

    def priorities(self, each):
        """Three workers claim at the same moment, so a few runs may pass where two ranks meet."""
        flows = [self._publish(priority=priority) for priority in PRIORITIES]
        self._begin(each * len(flows))
        self._signal(signal.SIGSTOP)
        try:
            for n in range(each):
                for flow in reversed(flows):
                    flow.start({"key": flow.slug, "n": n})
        finally:
            self._signal(signal.SIGCONT)
        runs, seen = self._finish(*flows)
        starts = [sorted(run["started_at"] for run in each) for each in runs]
        early = max(sum(at < high[-1] for at in low) for high, low in pairwise(starts))
        assert early <= 2 * self._slots
        return seen | {"saw": f"at most {early} started before the end of the rank above"}

    def _signal(self, how):
        for worker in self._workers.values():
            worker.popen.send_signal(how)
