from datetime import datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest

from headrace.engine.triggers.schedule import Schedule
from tests.support.api import ok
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
    until(lambda: not site.sql("SELECT FROM planned_times WHERE due_at <= clock_now()"))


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
