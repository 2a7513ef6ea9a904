"""With a million runs in a flow, its Runs and Analytics are to render in under 100 ms."""

from headrace.web.app import create_app
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.pages import COLUMNS, time_page
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.api import ok
from tests.support.history import add_history, counted
from tests.support.pages import page_client

RUNS = 1_000_000
FILTERS = [
    "",
    "status=success",
    "status=error",
    "status=cancelled",
    "status=running",
    "until=20d",
    "version=1",
    "version=2",
    "trigger=schedule",
    "trigger=test",
    "trigger=schedule&status=error",
    "q=order",
    "q=nowhere",
    "q=nirgendwö&status=error",
]
PAGES = [
    *(f"flows/big/runs?{each}" for each in FILTERS),
    *(f"runs?{each}" for each in ("", "status=error", "trigger=schedule", "q=nowhere")),
    *(f"flows/big/analytics?period={each}" for each in ("1h", "24h", "7d", "90d")),
    "flows/quiet/runs",
    "flows",
    "",
]


def _every_other(api, person, run, pids):
    known = {"tenant": api.tenant, "solution": api.solution, "flow": "big", "run_id": run["id"]}
    for route in create_app(None).routes:
        path = route.path_format
        if "GET" in route.methods and set(route.path_parameters) <= known.keys():
            client = api if path.startswith("/api/") else person
            url = api.url + path.format(**known)
            if not path.endswith("/export") and client.get(url).is_success:
                yield [path, *time_page(client, url, pids, times=5)]


def main(bench):
    with bench.site() as site, site.tenant() as api:
        site.serve()
        site.sql("ALTER TABLE runs SET (autovacuum_enabled = off)")  # It is not the roll-ups' cost.
        flow = api.publish(flows.chain(10, flows.add_one), slug="big")
        first = flow.run({"n": 0})
        api.draft(flows.chain(9, flows.add_one), slug="big")
        ok(api.post(f"{flow.path}/publish"))
        flow.run({"n": 0})
        api.publish(flows.chain(1, flows.add_one), slug="quiet")
        add_history(site, first, RUNS, days=30)
        pids = bench.pids(site)
        before = cpu_seconds(*pids)
        counted(site, 900)
        spent = cpu_seconds(*pids) - before
        print(
            f"Counting a run of 11 steps in the roll-ups: {figure(spent / RUNS * 1e6)} µs of CPU\n"
        )
        site.sql("VACUUM ANALYZE")
        with page_client(api) as person:
            rows = [[path or "overview", *time_page(person, path, pids)] for path in PAGES]
            others = list(_every_other(api, person, first, pids))
    print_table(["Page", *COLUMNS], rows)
    others.sort(key=lambda row: -float(row[1].replace(",", "")))
    print(f"\nThe slowest of the {len(others)} pages and calls that need no more than this flow:\n")
    print_table(["Address", *COLUMNS], others[:12])
