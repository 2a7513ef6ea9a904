"""Long work leaves the event loop, and gives the same results there."""

import asyncio
import threading

import pytest

from headrace.base import data, offload
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.templates import compile_value
from tests.support.calls import call, parallel, paths, respond
from tests.support.servers import block_on

LONG = "sum(range(30000), n => n + 1)"
TOTAL = 30000 * 30001 // 2


def evaluating(expression, then=None):
    return {"type": "eval", "config": {"expression": f"{{{{ {expression} }}}}"}, "next": then or {}}


def evaluated(expression):
    return lambda: compile_value(f"{{{{ {expression} }}}}")(Env({}))


@pytest.mark.parametrize(
    ("work", "result", "leaves"),
    [
        (evaluated("sum(range(4))"), 6, False),
        (evaluated(LONG), TOTAL, True),
        (evaluated(f"[{LONG}][0] ?? 0"), TOTAL, True),
        (lambda: data.parse("[1]"), [1], False),
        (lambda: len(data.parse(str([1] * 100_000))), 100_000, True),
    ],
)
def test_only_long_work_leaves_the_event_loop(work, result, leaves):
    found, thread = asyncio.run(offload.compute("a", lambda: (work(), threading.get_ident())))
    assert (found, thread != threading.get_ident()) == (result, leaves)


def test_a_tenant_has_one_turn_in_a_lane_and_holds_up_nobody_else():
    async def staged():
        released, done = threading.Event(), []
        first = asyncio.create_task(offload.run_in_thread("a", "values", released.wait))
        second = asyncio.create_task(offload.run_in_thread("a", "values", done.append, "second"))
        await asyncio.create_task(offload.run_in_thread("b", "values", done.append, "other tenant"))
        await offload.run_in_thread("a", "files", done.append, "other lane")
        released.set()
        await asyncio.gather(first, second)
        return done

    assert asyncio.run(staged()) == ["other tenant", "other lane", "second"]


def test_long_steps_and_large_answers_beside_writes_are_each_taken_once(api, receiver):
    receiver.answer = lambda received: (200, {"rows": [{"id": n} for n in range(20_000)]})
    save = {"last": "$.body.rows[?@.id > 19998].id"}
    steps = {
        "split": parallel("one", "long", "two"),
        "one": call(f"{receiver.url}/one", then="join", save=save),
        "long": evaluating(LONG, "large"),
        "large": evaluating("range(30000)", "join"),
        "two": call(f"{receiver.url}/two", then="join", body=f"{{{{ {LONG} }}}}"),
        "join": {"type": "join", "next": "answer"},
        "answer": respond("{{ [$.long, $.large[-1], $.vars.last, $.two.body.rows[-1].id] }}"),
    }
    run = api.run(steps)
    assert run["output"] == [TOTAL, 29999, [19999], 19999]
    assert sorted(paths(receiver)) == ["/one", "/two"]
    assert sorted(item["step"] for item in api.trail(run)) == sorted(steps)


def test_a_race_that_a_long_step_wins_stops_the_other_branch(api, receiver):
    receiver.hold()
    steps = {
        "split": parallel("read", "pause"),
        "read": call(receiver.url, "GET"),
        "pause": {"type": "delay", "config": {"duration": 0.05}, "next": "long"},
        "long": evaluating(LONG, "stop"),
        "stop": {"type": "terminate"},
    }
    run = api.run(steps)
    assert (run["status"], api.steps(run)["read"]["status"]) == ("success", "cancelled")


def test_a_triggers_filter_and_a_runs_title_may_be_long(api):
    trigger = {"type": "webhook", "config": {"when": f"{LONG} > $.trigger.n"}}
    flow = api.publish({"it": respond("ok")}, trigger, settings={"run_title": f"{{{{ {LONG} }}}}"})
    assert flow.deliver({"n": TOTAL}).json()["filtered"]
    assert api.ended(flow.deliver({"n": 0}).json()["run_id"])["title"] == str(TOTAL)


def test_work_that_was_given_up_on_keeps_its_tenants_turn_until_its_thread_ends():
    started, may_end = [], threading.Event()

    def stuck():
        started.append(True)
        may_end.wait(20)
        raise ValueError

    async def scenario():
        for _ in range(20):
            caller = asyncio.create_task(offload.run_in_thread("greedy", "values", stuck))
            await asyncio.sleep(0)
            caller.cancel()
            await asyncio.wait([caller])
        assert await offload.run_in_thread("other", "values", abs, -1) == 1
        may_end.set()
        assert await offload.run_in_thread("greedy", "values", abs, -2) == 2

    block_on(scenario())
    assert len(started) == 1
