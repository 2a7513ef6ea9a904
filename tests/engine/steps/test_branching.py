"""Condition, Switch, Parallel, Join and Terminate."""

import pytest


def statuses(client, run):
    return sorted((item["step"], item["status"]) for item in client.trail(run))


def test_a_condition_whose_sides_meet_fires_the_join_once_and_skips_the_other_side(harness):
    flow = harness.publish("""
        big: {type: condition, config: {test: "{{ $.trigger.n > 9 }}"}, next: {then: a, else: b}}
        a: {type: eval, config: {expression: "{{ 1 }}"}, next: meet}
        b: {type: eval, config: {expression: "{{ 2 }}"}, next: meet}
        meet: {type: join}
    """)
    for n, taken, other, output in ((10, "a", "b", 1), (9, "b", "a", 2)):
        run = flow.run({"n": n})
        wanted = {"big": "success", taken: "success", other: "skipped", "meet": "success"}
        assert statuses(harness, run) == sorted(wanted.items())
        assert harness.steps(run)["meet"]["output"] == {taken: output}
        assert harness.steps(run)["big"]["output"] == {"result": n > 9}


def test_a_condition_fails_on_anything_but_true_or_false(harness):
    flow = harness.publish("c: {type: condition, config: {test: '{{ $.trigger.v }}'}}")
    for value in ("false", 0, None, []):
        error = flow.run({"v": value})["error"]
        assert (error["step"], "true or false" in error["message"]) == ("c", True)


def test_a_switch_takes_the_first_match_and_does_not_confuse_kinds(harness):
    flow = harness.publish("""
        s:
          type: switch
          config: {value: "{{ $.trigger.v }}", cases: {b: [1, x], a: x, none: null}}
    """)
    for value, outlet in [
        ("x", "b"),
        (1.0, "b"),
        ("1", "default"),
        (True, "default"),
        (None, "none"),
    ]:
        assert harness.steps(flow.run({"v": value}))["s"]["outlet"] == outlet


def test_parallel_branches_are_in_flight_together(harness, receiver):
    receiver.hold()
    call = {"type": "http_request", "config": {"url": receiver.url}, "next": "meet"}
    fork = {"type": "parallel", "next": ["a", "b", "c"]}
    steps = {"fork": fork, "a": call, "b": call, "c": call, "meet": {"type": "join"}}
    run_id = harness.publish(steps).start()
    receiver.has(3)
    receiver.released.set()
    assert list(harness.steps(harness.ended(run_id))["meet"]["output"]) == ["a", "b", "c"]


@pytest.mark.parametrize("config", ["{mode: any}", "{mode: count, count: 1}"])
def test_a_join_on_some_fires_once_while_the_other_branch_runs_to_its_end(api, receiver, config):
    receiver.hold()
    steps = f"""
        fork: {{type: parallel, next: [quick, slow]}}
        quick: {{type: map, config: {{value: 1}}, next: meet}}
        slow: {{type: http_request, config: {{url: "{receiver.url}"}}, next: meet}}
        meet: {{type: join, config: {config}, next: answer}}
        answer: {{type: respond, config: {{body: "{{{{ $.meet }}}}"}}}}
    """
    answer = api.publish(steps, "webhook").deliver(wait=30)
    assert answer.json() == {"quick": 1}
    receiver.released.set()
    ran = statuses(api, api.ended(answer.headers["x-run-id"]))
    assert ran == [(step, "success") for step in ("answer", "fork", "meet", "quick", "slow")]


def test_a_join_fails_when_its_count_can_no_longer_be_met(harness):
    run = harness.run("""
        fork: {type: parallel, next: [a, c]}
        a: {type: map, config: {value: 1}, next: meet}
        c: {type: condition, config: {test: "{{ false }}"}, next: {then: meet}}
        meet: {type: join, config: {mode: count, count: 2}}
    """)
    assert (run["error"]["code"], run["error"]["step"]) == ("join_unreachable", "meet")


def test_a_join_is_skipped_when_every_way_to_it_is_dead(harness):
    run = harness.run("""
        c: {type: condition, config: {test: "{{ false }}"}, next: {then: [a, meet]}}
        a: {type: map, config: {value: 1}, next: meet}
        meet: {type: join}
    """)
    assert (run["status"], harness.steps(run)["meet"]["status"]) == ("success", "skipped")


def test_terminate_ends_the_run_without_waiting_for_other_branches(harness):
    run = harness.run("""
        fork: {type: parallel, next: [pause, stop]}
        pause: {type: delay, config: {duration: 1h}}
        stop: {type: terminate, config: {status: business_issue, message: Out of stock}}
    """)
    assert (run["status"], run["error"]["message"]) == ("business_issue", "Out of stock")


def test_terminate_does_not_hide_a_severer_status(harness):
    run = harness.run("""
        a: {type: map, config: {value: "{{ 1 / 0 }}"}, policy: {on_failure: continue}, next: z}
        z: {type: terminate, config: {status: success}}
    """)
    assert run["status"] == "warning"
