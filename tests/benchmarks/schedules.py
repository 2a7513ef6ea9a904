"""10,000 schedules are to add no idle CPU, and to fire once each on two processes."""

import statistics
import time

from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.parking import count, idle_cpu_ms, wait_for
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.api import ok

MANY, TICKS = 10_000, 15
STEPS = {"answer": {"type": "respond"}}
# Copies of a published flow's rows, in place of 30,000 calls to the API.
COPY = """
WITH copy AS MATERIALIZED (
    SELECT f, v, tenant_id, planned_at, gen_random_uuid() AS id, gen_random_uuid() AS version,
        'c' || n AS name
    FROM flows f JOIN flow_versions v ON v.id = deployed_id
    JOIN trigger_states p ON p.flow_id = f.id, generate_series(2, $1) n
), flows AS (
    INSERT INTO flows SELECT made.* FROM copy, jsonb_populate_record(f, jsonb_build_object(
        'id', id, 'deployed_id', version, 'slug', name, 'name_key', name, 'hook_address', name,
        'form_address', name
    )) made
), versions AS (
    INSERT INTO flow_versions SELECT made.* FROM copy,
        jsonb_populate_record(v, jsonb_build_object('id', version, 'flow_id', id)) made
)
INSERT INTO trigger_states (flow_id, tenant_id, planned_at)
SELECT id, tenant_id, planned_at FROM copy
"""


def _on(cron):
    return {"type": "schedule", "config": {"cron": cron}}


def _promptness(site, api):
    flow = api.publish(STEPS, _on("* * * * * *"))
    time.sleep(TICKS)
    ok(api.post(f"{flow.path}/disable"))
    wait_for(site, "open_runs", 0)
    planned = "(convert_from(payload, 'UTF8')::json ->> 'planned_at')::timestamptz"
    late = site.sql(f"SELECT started_at - {planned} FROM runs")
    ok(api.delete(flow.path))
    return statistics.median(row[0].total_seconds() * 1000 for row in late)


def main(bench):
    with bench.site() as site, site.tenant() as api:
        site.serve()
        site.worker()
        pids, quiet = bench.pids(site), 2 * bench.options.seconds
        late, none = _promptness(site, api), idle_cpu_ms(site, pids, quiet)
        api.publish(STEPS, _on("@yearly"))
        site.sql(COPY, MANY)
        many, before = idle_cpu_ms(site, pids, quiet), cpu_seconds(*pids)
        due = site.sql("SELECT min(planned_at) FROM trigger_states")[0][0].timestamp()
        site.move_clock(due - 3 - time.time())
        time.sleep(3)
        wait_for(site, "trigger_states WHERE planned_at <= clock_now()", 0)
        wait_for(site, "open_runs", 0)
        cpu = (cpu_seconds(*pids) - before) * 1000 / MANY
        runs = count(site, "runs")
        fired = count(site, "(SELECT DISTINCT flow_id FROM runs WHERE status = 'success') flows")
        if not runs == fired == MANY:
            raise SystemExit(f"{fired:,} of {MANY:,} schedules made {runs:,} runs.")
        last = site.sql("SELECT max(ended_at) FROM runs")[0][0].timestamp() - due
    rows = [
        ["One schedule: median ms until its run starts", figure(late)],
        ["Idle CPU with no schedule, ms a second", figure(none)],
        [f"Idle CPU with {MANY:,}, ms a second", figure(many)],
        [f"Runs of {MANY:,} due together", f"{runs:,}"],
        ["All ended after, s", figure(last)],
        ["CPU ms each", figure(cpu)],
    ]
    print_table(["Measure", "Result"], rows)
