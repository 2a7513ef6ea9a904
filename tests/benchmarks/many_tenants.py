"""With 1,000 tenants of 20 flows each, pages and runs are to be as fast as with one."""

from itertools import cycle

from sqlalchemy import Uuid

from headrace.features.retention.ownership import table
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, measure
from tests.benchmarks.harness.pages import time_page
from tests.benchmarks.harness.usage import cpu_ms_a_second, settle
from tests.support.api import ok
from tests.support.history import counted
from tests.support.pages import page_client
from tests.support.platform import promote

TENANTS, FLOWS = 1000, 20
COPIED = [
    *("tenants", "users", "members", "solutions", "api_tokens", "audit_entries", "variables"),
    *("flows", "flow_versions", "trigger_states", "runs", "trail", "roll_ups", "run_spans"),
]
UNIQUE = {"tenants.slug", "users.email", "flows.hook_address", "flows.form_address"}
PAGES = [
    *("", "flows", "flows/flow-0", "flows/flow-0/builder", "flows/flow-1/runs"),
    *("flows/flow-1/analytics", "runs", "attention", "inbox", "variables", "places/jump"),
    *("settings/tokens", "settings/audit", "settings/tenant", "/attention", "/platform/tenants"),
]
RUNS = ["A run", "A queued run", "A run, tenants in turn", "A queued run, tenants in turn"]
_YEARLY = {"type": "schedule", "config": {"cron": "0 0 29 2 *"}}


def _copy_of(column):
    name = f'"{column.name}"'
    if isinstance(column.type, Uuid):
        # An id keeps its time.
        return f"(left({name}::text, 14) || left(md5({name}::text || n), 20))::uuid"
    if column.name == "digest":
        return f"sha256({name} || int4send(n))"
    return f"n || {name}" if str(column) in UNIQUE else name


def multiply(site):
    """The one tenant, with its flows and their runs, many times over."""
    for each in map(table, COPIED):
        names = ", ".join(f'"{column.name}"' for column in each.c)
        site.sql(
            f"INSERT INTO {each.name} ({names}) SELECT {', '.join(map(_copy_of, each.c))} "
            f"FROM {each.name}, generate_series(2, {TENANTS}) n"
        )


class InTurn:
    """A delivery that goes to each tenant's copy of its flow in turn."""

    def __init__(self, post, tenants):
        self.body, self.is_right, self.headers = post.body, post.is_right, post.headers
        numbers = ["", *range(2, tenants + 1)]
        self._urls = cycle(post.url.replace("/hooks/", f"/hooks/{n}") for n in numbers)

    @property
    def url(self):
        return next(self._urls)


def furnish(api):
    """Gives a flow whose runs start in place, and one whose runs go through the queue."""
    ok(api.put(f"{api.s}/variables/rate", json={"value": 1}))
    steps = flows.chain(10, flows.add_one)
    direct = api.publish(steps, flows.UNLIMITED, "flow-0")
    for number in range(1, FLOWS - 1):
        api.publish(steps, _YEARLY if number % 3 else "manual", f"flow-{number}").run({"n": 0})
    return direct, api.publish(steps, flows.UNLIMITED, settings={"max_concurrent": 1000})


def measured(bench, tenants):
    """The median and the CPU time in milliseconds, by what was measured."""
    found, seconds = {}, bench.options.seconds
    with bench.site() as site, site.tenant() as api:
        site.serve()
        pids, (direct, queued) = bench.pids(site), furnish(api)
        with page_client(api) as person:
            counted(site)
            if tenants > 1:
                multiply(site)
            promote(site, api)
            site.sql("VACUUM ANALYZE")
            settle(*pids)
            found["An idle second"] = "", figure(cpu_ms_a_second(pids, seconds))
            for path in PAGES:
                address = site.url + path if path.startswith("/") else path
                found[path or "overview"] = time_page(person, address, pids)[::2]
        posts = [delivery(flow, {"n": 0}, {"n": 10}) for flow in (direct, queued)]
        posts += [InTurn(post, tenants) for post in posts]
        for name, post in zip(RUNS, posts, strict=True):
            warmed = 0
            while warmed < (tenants if isinstance(post, InTurn) else 1):
                warmed += measure(post, 16, 0.5, pids).runs
            runs = measure(post, 16, seconds, pids)
            found[name] = figure(runs.median_ms), figure(runs.total_cpu_ms)
    bench.clear()
    return found


def main(bench):
    one, many = (measured(bench, tenants) for tenants in (1, TENANTS))
    columns = [f"{unit}, {count:,}" for unit in ("ms", "CPU ms") for count in (1, TENANTS)]
    rows = [[name, one[name][0], many[name][0], one[name][1], many[name][1]] for name in one]
    print_table(["By the number of tenants", *columns], rows)
