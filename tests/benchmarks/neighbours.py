"""While one tenant runs the heaviest work allowed, another's p99 is to stay under 100 ms."""

import statistics
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.functions import NEIGHBOURS, function
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, paced
from tests.support.api import ok
from tests.support.files import Store

AT_ONCE = 8
A_SECOND = 100
ROWS = "map(range(100000), n => {'id': n, 'name': 'Item', 'price': 1.5})"


def evaluating(expression):
    return {"type": "eval", "config": {"expression": f"{{{{ {expression} }}}}"}}


def burdens(api):
    """A name, and a flow with its payload."""
    lines = "".join(f"{n},Item {n},{n % 50},19.99,2027-01-05\n" for n in range(100_000))
    file = Store(api).put("rows.csv", f"id,name,quantity,price,day\n{lines}")
    schema = {"items": {"type": "integer", "minimum": 0}}
    loop = {"over": "{{ range(100000) }}", "limit": 100_000}
    steps = {
        "An expression that uses all its work": evaluating("sum(range(1000000), n => n * n + 1)"),
        "An expression that gives 100,000 rows": evaluating(ROWS),
        "A sort of 100,000 numbers": evaluating("sort(map(range(100000), n => n * 7.3 % 11))[0]"),
        "A pattern over 9 MB": evaluating("extract_all(pad_end('', 9000000, 'ab '), 'a[a-z]+')"),
        "Validate, until its limit": {
            "type": "validate",
            "config": {"value": "{{ range(500000) }}", "schema": schema},
        },
        "A Function that loops forever": function(NEIGHBOURS["loop forever"])
        | {"policy": {"timeout_ms": 3000}},
        "A Function that gives 100,000 rows": function(
            "[{'id': n, 'name': 'Item'} for n in range(100000)]"
        ),
        "Read a CSV file of 100,000 rows": {
            "type": "read_file",
            "config": {"file": "{{ $.trigger }}"},
        },
    }
    loops = {"A Loop of 100,000 items": loop, "A Loop over that file": {"over": "{{ $.trigger }}"}}
    documents = {name: {"it": step} for name, step in steps.items()}
    for name, config in loops.items():
        documents[name] = {
            "it": {"type": "loop", "config": loop | config, "next": {"each": "one"}},
            "one": evaluating("$.it.index + 1"),
        }
    return {name: (api.publish(document), file) for name, document in documents.items()}


def keep_running(flow, payload, stop):
    """Gives how each run ended."""
    ends = []
    while not stop.is_set():
        run = {"id": flow.start(payload), "ended_at": None}
        while not run["ended_at"]:
            run = ok(flow.api.get(f"/runs/{run['id']}?wait=20"))
        ends.append(run["error"]["code"] if run["error"] else run["status"])
    return ends


def beside(burden, post, seconds):
    stop = threading.Event()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        clients = [pool.submit(keep_running, *burden, stop) for _ in range(AT_ONCE) if burden]
        try:
            times = paced(post, A_SECOND, seconds)
        finally:
            stop.set()
    ends = {end for client in clients for end in client.result()}
    marks = statistics.quantiles(times, n=100, method="inclusive")
    return [*(figure(each * 1000) for each in (marks[49], marks[98], max(times))), ", ".join(ends)]


def main(bench):
    with bench.site() as site, site.tenant() as api, site.tenant() as other:
        site.serve()
        flow = api.publish(flows.chain(10, flows.add_one), flows.UNLIMITED)
        post, seconds = delivery(flow, {"n": 0}, {"n": 10}), bench.options.seconds
        paced(post, A_SECOND, 1)
        loads = {"Nothing": None} | burdens(other)
        rows = [[name, *beside(burden, post, seconds)] for name, burden in loads.items()]
    print_table(["Beside eight of", "Median, ms", "p99", "Worst", "They ended"], rows)
