"""Set variable, Map, Eval and Respond."""


def test_eval_keeps_decimals_exact(harness):
    assert harness.output("eval", {"expression": "{{ $.trigger.a + 0.2 }}"}, {"a": 0.1}) == 0.3


def test_map_builds_a_structure_keeping_types_and_writing_values_into_text(harness):
    value = {"n": "{{ $.trigger.n }}", "deep": [{"text": "n is {{ $.trigger.n }}"}], "as_is": None}
    built = harness.output("map", {"value": value}, {"n": 2})
    assert built == {"n": 2, "deep": [{"text": "n is 2"}], "as_is": None}


def test_map_over_a_list_filters_and_builds_each_item(harness):
    config = {
        "over": "{{ $.trigger }}",
        "where": "{{ $.it.item != 0 }}",
        "value": ["{{ $.it.index }}", "{{ 6 / $.it.item }}"],
    }
    assert harness.output("map", config, [2, 0, 3]) == [[0, 3], [2, 2]]


def test_a_set_variable_covers_the_flows_for_this_run_only(harness):
    steps = """
        set: {type: set_variable, config: {values: {n: "{{ $.vars.n + 1 }}"}}, next: answer}
        answer: {type: respond, config: {body: "{{ $.vars }}"}}
    """
    flow = harness.publish(steps, variables={"n": 1, "kept": True})
    assert flow.run()["output"] == flow.run()["output"] == {"n": 2, "kept": True}


def test_where_branches_that_set_one_variable_meet_the_greater_step_id_wins(harness):
    run = harness.run("""
        fork: {type: parallel, next: [pause, z]}
        pause: {type: delay, config: {duration: 5ms}, next: a}
        a: {type: set_variable, config: {values: {who: a}}, next: answer}
        z: {type: set_variable, config: {values: {who: z}}, next: answer}
        answer: {type: respond, config: {body: "{{ $.vars.who }}"}}
    """)
    assert run["output"] == "z"


def test_the_first_respond_stands_and_an_inactive_one_is_passed_over(harness):
    run = harness.run("""
        a: {type: respond, config: {body: 1}, active: false, next: b}
        b: {type: respond, config: {body: 2}, next: c}
        c: {type: respond, config: {body: 3}}
    """)
    assert (run["output"], harness.steps(run)["c"]["status"]) == (2, "success")


def test_a_connected_error_outlet_handles_a_failure_and_sees_it(harness):
    run = harness.run("""
        a: {type: eval, config: {expression: "{{ 1 / 0 }}"}, next: {error: answer}}
        answer: {type: respond, config: {body: "{{ $.a.error.code }}"}}
    """)
    assert (run["status"], run["output"]) == ("success", "expression_error")
