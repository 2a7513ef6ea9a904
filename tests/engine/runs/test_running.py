"""A flow, published and run through the API."""


def test_a_webhook_runs_a_switch_a_loop_and_answers(api):
    flow = api.publish(
        """
        kind:
          type: switch
          config: {value: "{{ $.trigger.kind }}", cases: {sale: [new, renewal]}}
          next: {sale: lines, default: stop}
        lines:
          type: loop
          config: {over: "{{ $.trigger.lines }}", collect: "{{ $.price }}"}
          next: {each: price, done: answer}
        price: {type: eval, config: {expression: "{{ $.lines.item + 0.2 }}"}}
        stop: {type: terminate, config: {status: business_issue}}
        answer: {type: respond, config: {body: "{{ $.lines.results }}"}}
        """,
        "webhook",
    )
    answer = flow.deliver({"kind": "new", "lines": [0.1, 1]}, wait=10)
    assert (answer.status_code, answer.text) == (200, "[0.3,1.2]")
    trail = api.trail({"id": answer.headers["x-run-id"]})
    assert [(item["step"], item["iteration"], item["status"]) for item in trail] == [
        ("kind", [], "success"),
        ("stop", [], "skipped"),
        ("price", [0], "success"),
        ("price", [1], "success"),
        ("lines", [], "success"),
        ("answer", [], "success"),
    ]
    assert flow.deliver({"kind": "other"}, wait=10).status_code == 422


def test_a_delay_parks_the_run_and_it_goes_on(api):
    flow = api.publish("""
        first: {type: eval, config: {expression: "range(5000)"}, next: pause}
        pause: {type: delay, config: {duration: 500ms}, next: answer}
        answer: {type: respond, config: {body: "{{ length($.first) }}"}}
    """)
    run_id = flow.start()
    api.reaches(run_id, "waiting")
    run = api.ended(run_id)
    assert (run["status"], run["output"]) == ("success", 5000)
    assert api.steps(run)["first"]["output"] == list(range(5000))


def test_a_parked_run_can_be_cancelled(api):
    run_id = api.publish("pause: {type: delay, config: {duration: 1h}}").start()
    api.reaches(run_id, "waiting")
    run = api.post(f"/runs/{run_id}/cancel").json()
    assert (run["status"], api.steps(run)["pause"]["status"]) == ("cancelled", "cancelled")
