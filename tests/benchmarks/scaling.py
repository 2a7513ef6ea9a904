"""One serving process against two, and a database 1 ms away."""

from contextlib import nullcontext

from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import measure
from tests.benchmarks.harness.outside import started
from tests.benchmarks.workloads import CLIENTS, WORKLOADS
from tests.support.servers import query

SET_UPS = {"One process": (1, False), "Two processes": (2, False), "Database 1 ms away": (1, True)}


def _measure(bench, site, service, name):
    pids, seconds = bench.pids(site), bench.options.seconds
    with site.tenant() as api:
        post = WORKLOADS[name].published(api, f"{service}/")
    measure(post, CLIENTS, 1, pids)
    one, many = (measure(post, clients, seconds / 2, pids) for clients in (1, CLIENTS))
    figures = (many.runs_per_s, many.total_cpu_ms, many.cpu_ms[bench.postgres], one.median_ms)
    return map(figure, figures)


def main(bench):
    rows = []
    where = "SELECT current_database(), current_user, current_setting('unix_socket_directories')"
    with started("service") as (service, _):
        for title, (processes, is_far) in SET_UPS.items():
            with bench.site() as site:
                ((name, user, folder),) = query(url := site.settings.database_url, where)
                far = started("distance", f"{folder}/.s.PGSQL.5432") if is_far else nullcontext()
                with far as relay:
                    if relay:
                        place = relay[0].removeprefix("http://")
                        url = f"postgresql://{user}@{place}/{name}?sslmode=disable"
                    server = site.serve("--processes", str(processes), database_url=url)
                    for each in ("chain10", "effects3"):
                        rows.append([title, each, *_measure(bench, site, service, each)])
                    server.stop()
            bench.clear()
    header = ["Runs a second", "CPU ms a run", "Of that, in PostgreSQL", "Median ms, one client"]
    print_table(["", "Workload", *header], rows)
