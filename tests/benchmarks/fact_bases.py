"""How long a CSV file takes to reach a Fact Base, and what a query costs."""

import time

from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.api import ok
from tests.support.facts import Facts

ROWS = 100_000


def orders(bad_every=ROWS + 1):
    lines = (
        f"{n},Shop {n},{n % 9999:05},{n % 500}.99,2027-01-{n % 28 + 1 if n % bad_every else 99:02}"
        for n in range(1, ROWS + 1)
    )
    return "\n".join(["id,name,zip,total,day", *lines])


def main(bench):
    with bench.site() as site:
        site.serve()
        api, pids, table = site.tenant(), bench.pids(site), []

        def timed(name, work, times=1):
            cpu, began = cpu_seconds(*pids), time.perf_counter()
            results = [work() for _ in range(times)]
            spent = (time.perf_counter() - began, cpu_seconds(*pids) - cpu)
            table.append([name, *(figure(each * 1000 / times) for each in spent)])
            return results[-1]

        facts, good = timed("Make a Fact Base", lambda: Facts(api)), orders()
        imported = timed("Import into a new table", lambda: facts.load("orders", good, key="id"))
        assert ok(imported)["written"] == ROWS
        facts.write("TRUNCATE orders")
        ok(api.put(store := f"{api.s}/file-stores/in", json={}))
        flow = api.publish(
            facts.step("upsert_rows", table="orders", key="id", rows="{{ $.trigger }}")
        )
        for name, text, bad in (
            ("new", good, 0),
            ("known", good, 0),
            ("100 bad", orders(1000), 100),
        ):
            file = ok(api.put(f"{store}/files/orders.csv", content=text))
            run = timed(f"Upsert rows, {name}", lambda file=file: flow.run(file))
            assert run["output"]["written"] == ROWS - bad
        one = api.publish(facts.step(sql="SELECT * FROM orders WHERE id = :id", params={"id": 7}))
        one.run()
        assert timed("A run that queries one row", one.run, 100)["output"]["count"] == 1
    print_table(["Work", "Wall ms", "CPU ms"], table)
