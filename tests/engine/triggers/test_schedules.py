from datetime import datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from headrace.engine.flows.checker import check
from headrace.engine.triggers.schedule import Schedule
from tests.support.api import ok, refused
from tests.support.waiting import until

LONDON = ZoneInfo("Europe/London")
HOUR = 3600


def times_on(day, cron, zone="Europe/London"):
    """Each is found from the one before, as it is when they fire."""
    schedule, times = Schedule(cron=cron, timezone=zone), []
    moment = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp() - 1
    while True:
        moment = next(schedule.times_after(moment + 0.01))
        local = datetime.fromtimestamp(moment, ZoneInfo(zone))
        if local.date().isoformat() != day:
            return times
        times.append(local.timetz().isoformat() + local.strftime(" %Z"))


def test_a_repeating_time_follows_the_length_of_the_day():
    days = ("2027-10-31", "2027-03-28", "2027-06-01")
    assert [len(times_on(day, "*/15 * * * *")) for day in days] == [100, 92, 96]


@pytest.mark.parametrize("cron", ["30 1 * * *", "0 30 1 * * *"])
def test_a_fixed_time_that_is_repeated_or_skipped_fires_once(cron):
    assert times_on("2027-10-31", cron) == ["01:30:00 BST"]
    assert times_on("2027-03-28", cron) == ["02:00:00 BST"]


def test_planning_within_the_repeated_hour_does_not_fire_again():
    again = datetime(2027, 10, 31, 1, 10, tzinfo=LONDON, fold=1).timestamp()
    times = Schedule(cron="30 1 * * *", timezone="Europe/London").times_after(again)
    assert list(takewhile(lambda time: time < again + 23 * HOUR, times)) == []


def test_a_midnight_that_is_skipped_fires_once():
    assert times_on("2027-09-05", "@daily", "America/Santiago") == ["01:00:00 -03"]


def test_an_interval_is_even_across_hours_and_daylight_saving():
    start = datetime(2027, 10, 31, tzinfo=LONDON).timestamp()
    schedule = Schedule(every="50m", timezone="Europe/London")
    times = list(islice(schedule.times_after(start), 40))
    assert times == [times[0] + 3000 * n for n in range(40)] and 0 < times[0] - start <= 3000
    assert next(schedule.times_after(times[0])) == times[1]


def problems_of(config, **steps):
    steps = steps or {"a": {"type": "parallel"}}
    trigger = {"type": "schedule", "config": config, "next": next(iter(steps))}
    return check({"name": "Poll", "trigger": trigger, "steps": steps})


@pytest.mark.parametrize(
    ("cron", "said"),
    [
        ("*/50 * * * *", "each hour, so the runs are not always 50 minutes apart"),
        ("*/90 * * * *", "'every: 90m'"),
        ("0-59/7 * * * *", "'every: 7m'"),
        ("3/25 * * * *", "'every: 25m'"),
        ("*/45 * * * * *", "'every: 45s'"),
        ("0 */5 * * *", "'every: 5h'"),
        ("0 0 */2 * *", "each month"),
        ("0 0 1 */5 *", "each year"),
        ("0 0 * * */2", "each week"),
    ],
)
def test_a_step_that_does_not_divide_its_field_is_a_warning(cron, said):
    (problem,) = problems_of({"cron": cron})
    assert (problem.severity, problem.code) == ("warning", "uneven_schedule")
    assert said in problem.message


@pytest.mark.parametrize("cron", ["*/15 */6 */1 */3 *", "5/20 9-17/5 * * MON-FRI", "@daily"])
def test_an_even_step_or_one_within_a_chosen_range_is_not(cron):
    assert problems_of({"cron": cron}) == []


@pytest.mark.parametrize(
    "config", [{}, {"cron": "@daily", "every": "1h"}, {"every": 0}, {"every": "1500ms"}]
)
def test_a_schedule_needs_a_cron_or_else_an_interval_of_whole_seconds(config):
    assert [problem.code for problem in problems_of(config)] == ["bad_config"]


@pytest.mark.parametrize(
    ("schedule", "dedupe", "said"),
    [
        ({"every": "1s"}, {}, "forgotten 1 d after it first came"),
        ({"every": "1s"}, {"within": "2s", "renew": True}, None),
        ({"every": "1s"}, {"key": "{{ $.trigger.planned_at }}"}, None),
        ({"cron": "@daily"}, {"renew": True}, "Runs can be 1 d apart"),
        ({"cron": "* 9-17 * * MON-FRI"}, {"renew": True}, "Runs can be 2 d"),
    ],
)
def test_a_polled_key_that_would_expire_is_a_warning(schedule, dedupe, said):
    found = problems_of(
        schedule,
        rows={"type": "loop", "config": {"over": [1]}, "next": {"each": "once"}},
        once={"type": "dedupe", "config": {"key": "{{ $.rows.item }}"} | dedupe},
    )
    assert [(each.code, said in each.message) for each in found] == (
        [("keys_expire", True)] if said else []
    )


def scheduled(api, answer=1, slug=None, **config):
    steps = {"answer": {"type": "respond", "config": {"body": answer}}}
    return api.publish(steps, {"type": "schedule", "config": config}, slug)


@pytest.mark.parametrize(
    ("field", "value", "said"),
    [
        ("cron", "61 * * * *", "Bad minute"),
        ("cron", "* *", "Wrong number of fields"),
        ("cron", "0 0 30 2 *", "Bad day-of-month"),
        ("cron", "0 0 */20 * MON#5", "never comes"),
        ("timezone", "Europe/Lundon", "Europe/London"),
    ],
)
def test_a_bad_schedule_is_a_problem_under_its_field(api, field, value, said):
    trigger = {"type": "schedule", "config": {"cron": "@daily", field: value}}
    (problem,) = api.draft({"a": {"type": "parallel"}}, trigger).problems
    assert problem["field"] == f"config.{field}"
    assert said in problem["message"]


def move_to(site, moment):
    ((now,),) = site.sql("SELECT clock_now()")
    site.move_clock(datetime.fromisoformat(moment).timestamp() - now.timestamp())


def caught_up(site):
    until(lambda: not site.sql("SELECT FROM trigger_states WHERE planned_at <= clock_now()"))


def payloads(flow):
    return [ok(flow.api.get(f"/runs/{run['id']}/payload")) for run in flow.runs()]


def test_two_workers_fire_each_time_once_and_mind_downtime_and_the_switch(new_site):
    site = new_site()
    move_to(site, "2037-01-05T08:10Z")
    site.serve()
    site.worker()
    api = site.tenant()
    once, skip, off = (scheduled(api, cron="@hourly", missed=m) for m in ("once", "skip", "once"))
    many = [scheduled(api, cron="0 9 * * *") for _ in range(10)]
    scheduled(api, 2, once.slug, cron="@hourly")
    ok(api.post(f"{off.path}/disable"))
    assert ok(api.get(f"{once.path}/trigger"))["planned"][0] == "2037-01-05T09:00:00.000Z"

    move_to(site, "2037-01-05T09:00:01Z")
    scheduled(api, 2, once.slug, cron="@hourly")
    caught_up(site)
    scheduled(api, 2, skip.slug, cron="@hourly", missed="skip")
    on_time = {"planned_at": "2037-01-05T09:00:00.000Z", "timezone": "UTC", "late": False}
    assert [payloads(flow) for flow in (once, skip, *many)] == [[on_time]] * 12
    assert api.ended(once.runs()[0]["id"])["output"] == 2

    move_to(site, "2037-01-05T14:30Z")
    ok(api.post(f"{off.path}/enable"))
    caught_up(site)
    late = on_time | {"planned_at": "2037-01-05T10:00:00.000Z", "late": True}
    assert [payloads(flow) for flow in (once, skip, off)] == [[late, on_time], [on_time], []]
    assert ok(api.get(f"{skip.path}/trigger"))["missed"]["count"] == 1

    move_to(site, "2037-01-05T15:00:01Z")
    caught_up(site)
    assert [len(flow.runs()) for flow in (once, skip, off)] == [3, 2, 1]


def test_resume_runs_all_the_held_times_or_the_latest_or_none(new_site):
    site = new_site()
    move_to(site, "2037-01-05T08:10Z")
    site.serve()
    api = site.tenant()
    flows = {choice: scheduled(api, every="1h") for choice in ("all", "latest", "none")}
    for flow in flows.values():
        ok(api.post(f"{flow.path}/pause"))
        flow.start()
    for hour in (10, 11, 12):
        move_to(site, f"2037-01-05T{hour}:00:01Z")
        caught_up(site)

    statuses = {}
    for choice, flow in flows.items():
        assert ok(api.get(f"{flow.path}/trigger"))["held"] == {"runs": 4, "scheduled": 3}
        refused(api.post(f"{flow.path}/resume?scheduled=some"), 422)
        ok(api.post(f"{flow.path}/resume", params={} if choice == "all" else {"scheduled": choice}))
        ok(api.post(f"{flow.path}/resume?scheduled=none"))  # It is no longer paused.
        statuses[choice] = [api.ended(run["id"])["status"] for run in flow.runs()]
    assert statuses == {
        "all": ["success"] * 4,
        "latest": ["success", "cancelled", "cancelled", "success"],
        "none": ["cancelled", "cancelled", "cancelled", "success"],
    }
