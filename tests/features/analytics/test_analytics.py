"""Analytics, read from roll-ups."""

import math
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from headrace.engine.declarations.outcomes import Failure
from headrace.features.analytics.figures import EndedRun, Figures, figures_of, percentile
from tests.support.api import ok
from tests.support.history import add_history, counted
from tests.support.pages import page_client

STEPS = """
first: {type: eval, config: {expression: "1"}, next: divide}
divide: {type: eval, config: {expression: "1 / $.trigger.n"}}
"""


def analytics(site, flow, period="24h"):
    counted(site)
    return ok(flow.api.get(f"{flow.path}/analytics", params={"period": period}))


def test_runs_are_counted_in_every_period_and_tests_are_not(api, site):
    flow = api.publish(STEPS)
    runs = [flow.run({"n": n}) for n in (1, 0, 2, 0, 3)]
    ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 0}}), 200)
    for period in ("1h", "24h", "7d", "30d", "90d"):
        found = analytics(site, flow, period)
        assert found["statuses"] == {"success": 3, "error": 2}
        assert sum(bucket["runs"] for bucket in found["series"]) == 5
    counts = {step["step"]: (step["succeeded"], step["failed"]) for step in found["steps"]}
    assert counts == {"first": (5, 0), "divide": (3, 2)}
    assert found["errors"] == [runs[3]["error"] | {"runs": 2, "run_id": runs[3]["id"]}]
    assert api.get(f"{flow.path}/analytics?period=1y").json()["code"] == "invalid_period"


def test_the_page_says_when_its_period_reaches_past_retention(api, site):
    flow = api.publish(STEPS)
    flow.run({"n": 1})
    counted(site)

    def periods_with_notice(days):
        ok(api.put(f"{api.s}/retention", json={"days": days}))
        path, notice = f"flows/{flow.slug}/analytics", f"keeps runs for {days} day"
        periods = ("1h", "24h", "7d", "30d", "90d")
        return [each for each in periods if notice in pages.get(f"{path}?period={each}").text]

    with page_client(api) as pages:
        assert periods_with_notice(90) == []
        assert periods_with_notice(30) == ["90d"]
        assert periods_with_notice(1) == ["7d", "30d", "90d"]
    # The Overview needs no notice: its day lies within the shortest retention.
    a_day_ago = datetime.now(UTC) - timedelta(days=1)
    assert datetime.fromisoformat(ok(api.get(f"{api.s}/overview"))["since"]) > a_day_ago


def test_two_processes_count_each_run_once(new_site):
    site = new_site()
    site.serve()
    site.worker()
    with site.tenant() as api:
        flow = api.publish(STEPS)
        add_history(site, flow.run({"n": 1}), 20_000, days=5)
        found = analytics(site, flow, "7d")
        exact = site.sql(
            "SELECT percentile_disc(0.95) WITHIN GROUP "
            "(ORDER BY date_part('epoch', ended_at - started_at)) * 1000 FROM runs"
        )[0][0]
        assert (found["runs"], found["statuses"]["error"]) == (20_001, 400)
        assert math.isclose(found["duration_ms"]["p95"], exact, rel_tol=0.025)
        ok(api.delete(flow.path))
        assert not site.sql("SELECT FROM roll_ups UNION ALL SELECT FROM counted_runs")


def endings(times, status="success"):
    error = Failure("timeout", "Slow.", "get")
    return [EndedRun("", 0, 0, each, status, error, {"get": [1, 0, 0, 5]}) for each in times]


@given(st.lists(st.floats(1e-4, 1e7), min_size=1), st.sampled_from([50, 95]))
def test_a_percentile_is_within_two_per_cent(times, percent):
    exact = sorted(times)[-(-percent * len(times) // 100) - 1]
    found = percentile(figures_of(endings(times)).durations, percent / 100)
    assert math.isclose(found, exact, rel_tol=0.02)


@given(st.lists(st.floats(0, 100), min_size=1), st.lists(st.floats(0, 100)))
def test_what_was_added_can_be_taken_back(kept, retried):
    total = Figures()
    total.add(figures_of(endings(kept) + endings(retried, "error")))
    total.add(figures_of(endings(retried, "error")), -1)
    assert total == figures_of(endings(kept))
