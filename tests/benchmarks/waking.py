"""Runs with a long past: waking, Retry, Cancel, polling, appending and setting items aside."""

import time

from tests.benchmarks.harness.cases import run_cases
from tests.support.api import ok
from tests.support.calls import call
from tests.support.files import Store
from tests.support.graphs import condition, loop, set_, value
from tests.support.waiting import until

_PATIENCE = 900
_STORED = """
SELECT (SELECT sum(length(entries)) FROM trail WHERE run_id = $1)
     + (SELECT coalesce(sum(length(value)), 0) FROM large_values WHERE run_id = $1)
     + (SELECT coalesce(sum(length(state)), 0) FROM snapshots WHERE run_id = $1)
"""


def _stored(case, run_id):
    return f"{case.site.sql(_STORED, run_id)[0][0] / 1e6:,.1f} MB"


def _reaches(case, run_id, *statuses):
    def status():
        time.sleep(0.05)
        found = ok(case.api.get(f"/runs/{run_id}"))["status"]
        return found in statuses and found

    return until(status, _PATIENCE)


def _ends(case, run_id):
    return _reaches(case, run_id, "success", "partial_success", "error", "cancelled")


def _timed(case, run_id, action, then=_ends):
    began = time.monotonic()
    ok(case.api.post(f"/runs/{run_id}/{action}", json={}))
    return f"{action}: {then(case, run_id)} in {time.monotonic() - began:.2f} s"


def _delay(duration):
    return {"type": "delay", "config": {"duration": duration}}


def _after_gets(case, count, **rest):
    each = loop("{{ $.trigger }}", "get", next(iter(rest)), limit=count, concurrency=10)
    steps = {"each": each, "get": call(case.slow_url(size=100_000), "GET"), **rest}
    return case.api.publish(steps).start(list(range(count)))


def restart(case):
    """A Loop of 3,500 GETs of 100 KB, a Delay, and a restart"""
    with case.measured():
        run_id = _after_gets(case, 3500 * case.size, nap=_delay("4s"))
        _reaches(case, run_id, "waiting")
        case.restart()
        return f"{_ends(case, run_id)}; stored {_stored(case, run_id)}"


def retry_and_cancel(case):
    """1,000 such GETs, Retry twice, and Cancel"""
    check = value("{{ 1 / floor($.run.attempt / 3) }}", next="nap")
    with case.measured():
        run_id = _after_gets(case, 1000 * case.size, check=check, nap=_delay("1h"))
        _ends(case, run_id)
        before = _stored(case, run_id)
        times = [
            _timed(case, run_id, "retry"),
            _timed(case, run_id, "retry", lambda *run: _reaches(*run, "waiting")),
            _timed(case, run_id, "cancel"),
        ]
    return f"{'; '.join(times)}; stored {before}, then {_stored(case, run_id)}"


def _cpu_per_poll(case, runs, age):
    """The first `age` passes do not wait, which makes a run old at once."""
    config = {"until": "false", "limit": 100_000}
    steps = {
        "it": {"type": "loop", "config": config, "next": {"each": "old"}},
        "old": condition(f"$.it.index >= {age}", "nap"),
        "nap": _delay("1s"),
    }
    flow = case.api.publish(steps)
    ids = [flow.start() for _ in range(runs)]
    for run_id in ids:
        _reaches(case, run_id, "waiting")
    polls = "SELECT count(*) FROM trail"
    with case.measured():
        time.sleep(2)
        cpu, before = case.cpu_seconds, case.site.sql(polls)[0][0]
        time.sleep(8)
        cost = (case.cpu_seconds - cpu) / (case.site.sql(polls)[0][0] - before)
    for run_id in ids:
        ok(case.api.post(f"/runs/{run_id}/cancel"))
    return f"{cost * 1000:.1f} ms"


def polling(case):
    """24 runs that poll each second, new and 5,000 passes old"""
    new, old = (_cpu_per_poll(case, 24 * case.size, age) for age in (0, 5000))
    return f"CPU for a poll, with a share of the other tenant's: {new} new, {old} old"


def appending(case):
    """Appending each of 3,000 small rows to a variable"""
    rows = [{"id": n, "name": f"Customer {n}", "note": "x" * 45} for n in range(3000 * case.size)]
    steps = {
        "each": loop("{{ $.trigger }}", "add", limit=len(rows)),
        "add": set_(rows="{{ $.vars.rows + [$.each.item] }}"),
    }
    flow = case.api.publish(steps, variables={"rows": []})
    with case.measured():
        run_id = flow.start(rows)
        return f"{_ends(case, run_id)}; stored {_stored(case, run_id)}"


def outage(case):
    """3,000 rows of 4 KB set aside in an outage, and a Retry"""
    count = 3000 * case.size
    text = "x" * min(4000, 95_000_000 // count)  # A Loop takes 100 MB of a file.
    file = Store(case.api).put(
        "a.csv", "id,text\n" + "".join(f"{n},{text}\n" for n in range(count))
    )
    steps = {
        "each": loop("{{ $.trigger }}", "send", limit=count, concurrency=10),
        "send": value("{{ [$.each.item.id, 1 / ($.run.attempt - 1)] }}"),
    }
    flow = case.api.publish(steps, settings={"remove_failed_payloads": True})
    with case.measured():
        status = _ends(case, run_id := flow.start(file))
        listed = case.api.every(f"/runs/{run_id}/failed-payloads")
        whole = sum(each["item"]["text"] == text for each in listed)
        return f"{status}; {whole:,} items listed whole; {_timed(case, run_id, 'retry')}"


def main(bench):
    run_cases(bench, [restart, retry_and_cancel, polling, appending, outage])
