"""Loop, and Delay."""


def looping(harness, body="{{ $.each.item }}", settings=None, **config):
    """A flow that loops over its payload's `items` and answers with the Loop's output."""
    config = {"over": "{{ $.trigger.items }}", "collect": "{{ $.work }}"} | config
    steps = {
        "each": {"type": "loop", "config": config, "next": {"each": "work", "done": "answer"}},
        "work": {"type": "eval", "config": {"expression": body}},
        "answer": {"type": "respond", "config": {"body": "{{ $.each }}"}},
    }
    return harness.publish(steps, settings=settings)


def test_after_a_loop_over_an_empty_list_the_next_step_runs_once(harness):
    run = looping(harness).run({"items": []})
    assert run["output"] == {"count": 0, "results": [], "failed": []}
    assert [i["step"] for i in harness.trail(run) if i["status"] == "success"] == ["each", "answer"]


def test_results_are_in_item_order_however_many_passes_run_at_once(harness):
    for concurrency in (1, 3):
        flow = looping(harness, "{{ [$.each.index, $.each.item] }}", concurrency=concurrency)
        assert flow.run({"items": list("abcd")})["output"]["results"] == [
            [index, item] for index, item in enumerate("abcd")
        ]


def test_batches_hold_up_to_their_size(harness):
    run = looping(harness, batch_size=2).run({"items": [1, 2, 3, 4, 5]})
    assert run["output"]["results"] == [[1, 2], [3, 4], [5]]


def test_more_items_than_the_limit_fail_before_the_first(harness):
    flow = looping(harness, limit=2)
    assert flow.run({"items": [1, 2]})["status"] == "success"
    run = flow.run({"items": [1, 2, 3]})
    assert (run["error"]["code"], "work" in harness.steps(run)) == ("loop_limit", False)


def test_a_loop_over_what_is_not_a_list_fails(harness):
    flow = looping(harness)
    for items in ("abc", {"a": 1}, None):
        error = flow.run({"items": items})["error"]
        assert (error["step"], "list" in error["message"]) == ("each", True)


def test_a_failure_in_the_body_stops_the_loop_unless_failed_items_are_set_aside(harness):
    payload, body = {"items": [1, 0, 2]}, "{{ 2 / $.each.item }}"
    run = looping(harness, body).run(payload)
    assert (run["status"], run["error"]["code"]) == ("error", "expression_error")
    assert [item["iteration"] for item in harness.trail(run) if item["step"] == "work"] == [
        [0],
        [1],
    ]
    run = looping(harness, body, {"remove_failed_payloads": True}).run(payload)
    assert (run["status"], len(run["output"]["failed"])) == ("partial_success", 1)


def test_loops_nest_hold_waits_and_carry_variables_forward(harness):
    steps = """
        rows: {type: loop, config: {over: "{{ $.trigger }}"}, next: {each: cells, done: answer}}
        cells: {type: loop, config: {over: "{{ $.rows.item }}"}, next: {each: pause}}
        pause: {type: delay, config: {duration: 1ms}, next: add}
        add: {type: set_variable, config: {values: {seen: "{{ $.vars.seen }}{{ $.cells.item }}"}}}
        answer: {type: respond, config: {body: "{{ $.vars.seen }}"}}
    """
    run = harness.run(steps, [["a", "b"], [], ["c"]], variables={"seen": ">"})
    assert run["output"] == ">abc"
    added = [i for i in harness.trail(run) if (i["step"], i["status"]) == ("add", "success")]
    assert [item["iteration"] for item in added] == [[0, 0], [0, 1], [2, 0]]


def test_a_loop_with_until_polls_and_fails_at_its_limit(harness):
    flow = harness.publish("""
        poll:
          type: loop
          config: {until: "{{ $.look >= $.trigger.n }}", interval: 1ms, limit: 4}
          next: {each: look}
        look: {type: eval, config: {expression: "{{ $.poll.index + 1 }}"}}
    """)
    assert harness.steps(flow.run({"n": 4}))["poll"]["output"]["count"] == 4
    assert flow.run({"n": 5})["error"]["code"] == "loop_limit"


def test_a_delay_until_a_past_time_goes_on_and_a_time_without_a_zone_fails(harness):
    flow = harness.publish("pause: {type: delay, config: {until: '{{ $.trigger.at }}'}}")
    assert flow.run({"at": "2001-01-01T00:00:00+02:00"})["status"] == "success"
    for at in ("2001-01-01T00:00:00", None, 5):
        assert "zone" in flow.run({"at": at})["error"]["message"]
    assert harness.reaches(flow.start({"at": "9999-12-31T23:59:59Z"}), "waiting")
