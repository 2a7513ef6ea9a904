"""With a million runs in a flow, its Runs and Analytics are to render in under 100 ms, a search
by title, short id or error text is to answer in under 300 ms, and an export is to use flat memory.
"""

import time
from urllib.parse import urlencode

from headrace.web.app import create_app
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.pages import COLUMNS, time_page
from tests.benchmarks.harness.usage import cpu_seconds, memory_mb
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
    "test=false",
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
SEARCHES = {
    "A title, rare and new": ("invoice 1234 (", 1),
    "A title, rare and old": ("invoice 999999 (ü", 1),
    "A title that all have": ("invoice", 50),
    "A title that the older half has": ("üLKER", 50),
    "A title that none has, of common parts": ("999999 (acme)", 0),
    "An error, rare and old": ("to call 999950.", 1),
    "An error that 20,000 have": ("the server answered", 50),
    "An error that the older 10,000 have": ("bad gateway", 50),
    "A short id that none has": ("0badc0de", 0),
    "A text that none has": ("nowhere", 0),
}
"""Each text, and how many runs its first page must hold."""


def time_searches(api, person, oldest_id, pids):
    rows = []
    for name, (text, hits) in ({"A short id, old": (oldest_id[-8:], 1)} | SEARCHES).items():
        query = urlencode({"q": text})
        for owner in (f"{api.s}/flows/big", api.s):
            found = ok(api.get(f"{owner}/runs?{query}"))
            # Hits may be few only because their search is done, not because its time was up.
            finished = hits == 50 or (found["next"] or "end.end").startswith("end.end")
            assert len(found["items"]) >= hits and finished, (name, found["next"])
        rows.append([name, *time_page(person, f"flows/big/runs?{query}", pids)])
    print_table(["Search", *COLUMNS], rows)


def time_totals(api, pids):
    filters = ["", "status=error&test=false", "status=ended&test=false", "trigger=schedule"]
    paths = {each: f"{api.s}/runs/count?{each}" for each in filters}
    rows = [
        [each or "all", ok(api.get(path))["count"], *time_page(api, path, pids, times=3)]
        for each, path in paths.items()
    ]
    print_table(["Total", "Runs", *COLUMNS], rows)


def time_export(api, server, pids):
    """The server's memory is read as every 1,000th line arrives."""
    rows, peak, before, began = [], memory_mb(server), cpu_seconds(*pids), time.perf_counter()
    rows.append([0, 0, 0, figure(peak)])
    with api.stream("GET", f"{api.s}/flows/big/runs.csv") as answer:
        for number, _ in enumerate(answer.iter_lines()):
            if number % 1000 == 0:
                peak = max(peak, memory_mb(server))
            if number in (RUNS // 100, RUNS // 10, RUNS):
                spent = time.perf_counter() - began, cpu_seconds(*pids) - before
                rows.append([number, *map(figure, (*spent, peak))])
    assert number >= RUNS
    print_table(["Runs exported", "Seconds", "CPU seconds", "Peak memory, MB"], rows)


def _every_other(api, person, run, pids):
    known = {"tenant": api.tenant, "solution": api.solution, "flow": "big", "run_id": run["id"]}
    for route in create_app(None).routes:
        path = route.path_format
        if "GET" in route.methods and set(route.path_parameters) <= known.keys():
            client = api if path.startswith("/api/") else person
            url = api.url + path.format(**known)
            if (
                not path.endswith(("/export", "/runs.csv", "/runs/count"))
                and client.get(url).is_success
            ):
                yield [path, *time_page(client, url, pids, times=5)]


def main(bench):
    with bench.site() as site, site.tenant() as api:
        server = site.serve()
        site.sql("ALTER TABLE runs SET (autovacuum_enabled = off)")  # It is not the roll-ups' cost.
        titled = {"slug": "big", "settings": {"run_title": "Invoice"}}
        flow = api.publish(flows.chain(10, flows.add_one), **titled)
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
            oldest_id = site.sql("SELECT id::text FROM runs ORDER BY runs.id LIMIT 1")[0][0]
            time_searches(api, person, oldest_id, pids)
        time_totals(api, pids)
        time_export(api, server.popen.pid, pids)
    print_table(["Page", *COLUMNS], rows)
    others.sort(key=lambda row: -float(row[1].replace(",", "")))
    print(f"\nThe slowest of the {len(others)} pages and calls that need no more than this flow:\n")
    print_table(["Address", *COLUMNS], others[:12])
