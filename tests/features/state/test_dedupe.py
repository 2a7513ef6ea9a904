from headrace.base.names import digest
from tests.support.api import at_once, ok
from tests.support.facts import Facts
from tests.support.waiting import until


def guarded(receiver, key="{{ $.trigger.id }}"):
    """A key, a read, a write and a read. The receiver fails the paths in `receiver.failing`."""
    receiver.failing = set()
    receiver.answer = lambda got: (400 if got.path in receiver.failing else 200, {})

    def call(name, method, *following):
        config = {"method": method, "url": f"{receiver.url}/{name}/{key}"}
        return {name: {"type": "http_request", "config": config, "next": list(following)}}

    once = {"once": {"type": "dedupe", "config": {"key": key, "within": "1h"}, "next": "before"}}
    return (
        once
        | call("before", "GET", "write")
        | call("write", "POST", "after")
        | call("after", "GET")
    )


def writes(receiver):
    return [got.path.removeprefix("/write/") for got in receiver.requests if got.method == "POST"]


def retry(api, run):
    return ok(api.post(f"/runs/{run['id']}/retry?wait=60"))


def test_of_runs_at_once_one_goes_through_and_tests_and_other_flows_have_their_own_keys(
    api, receiver
):
    flow = api.publish(guarded(receiver))
    runs = at_once(6, lambda _: flow.run({"id": 1}))
    assert sorted(run["status"] for run in runs) == ["duplicate"] * 5 + ["success"]
    assert writes(receiver) == ["1"]
    tests = [ok(api.post(f"{flow.path}/test?wait=30", json={"payload": {"id": 1}})) for _ in "ab"]
    assert [run["status"] for run in tests] == ["success", "duplicate"]
    assert flow.run({"id": None})["error"]["code"] == "invalid_input"

    other = api.publish("""
        once: {type: dedupe, config: {key: 1}, next: {duplicate: again}}
        again: {type: respond, config: {body: "{{ $.once.first_run }}"}}
    """)
    first, second = other.run(), other.run()
    assert (first["output"], second["status"], second["output"]) == (None, "success", first["id"])


def test_a_failure_frees_the_key_only_before_a_write_and_a_retry_asks_again(api, receiver):
    flow = api.publish(guarded(receiver))
    receiver.failing = {"/before/1", "/write/2", "/after/3"}
    failed = [flow.run({"id": key}) for key in (1, 2, 3)]
    assert [run["status"] for run in failed] == ["error"] * 3
    assert api.steps(failed[0])["once"]["status"] == "success"
    receiver.failing = set()
    assert [flow.run({"id": key})["status"] for key in (1, 3)] == ["success", "duplicate"]
    assert [retry(api, run)["status"] for run in failed] == ["duplicate", "success", "success"]
    assert flow.run({"id": 2})["status"] == "duplicate"
    assert writes(receiver) == ["2", "3", "1", "2"]


def test_a_write_with_an_unknown_outcome_keeps_the_key_and_a_cancel_before_one_frees_it(
    api, receiver
):
    steps = guarded(receiver)
    steps["before"] = {
        "type": "delay",
        "config": {"duration": "{{ $.trigger.s }}"},
        "next": "write",
    }
    flow = api.publish(steps)
    parked = api.reaches(flow.start({"id": 1, "s": 600}), "waiting")
    ok(api.post(f"/runs/{parked['id']}/cancel"))
    api.ended(parked["id"])
    receiver.answer = lambda got: (504, {})
    assert flow.run({"id": 1, "s": 0})["error"]["code"] == "outcome_unknown"
    assert flow.run({"id": 1, "s": 0})["status"] == "duplicate"


def test_in_a_loop_a_repeat_is_passed_over_and_a_failed_item_frees_only_its_own_key(api, receiver):
    loop = {"over": "{{ $.trigger.ids }}", "collect": "{{ [$.all.item, $.write.status_code][0] }}"}
    steps = {"all": {"type": "loop", "config": loop, "next": {"each": "once"}}}
    steps |= guarded(receiver, "{{ $.all.item }}")
    flow = api.publish(steps, settings={"remove_failed_payloads": True})
    receiver.failing = {"/before/2", "/after/3", "/before/4"}
    first = flow.run({"ids": [1, 1, 2, 3, 4]})
    assert first["status"] == "partial_success"
    receiver.failing = set()
    second = flow.run({"ids": [1, 2, 3, 5]})
    assert (second["status"], api.steps(second)["all"]["output"]["results"]) == ("success", [2, 5])
    assert api.steps(retry(api, first))["all"]["output"]["results"] == [1, 3, 4]
    assert writes(receiver) == ["1", "3", "2", "5", "4"]


def test_a_write_after_a_loop_keeps_the_keys_of_all_its_items(api, receiver):
    steps = guarded(receiver, "all")
    loop = {"over": [1, 2], "collect": "{{ $.all.item }}"}
    steps = {
        "all": {"type": "loop", "config": loop, "next": {"each": "once", "done": "before"}}
    } | steps
    steps["once"] = {"type": "dedupe", "config": {"key": "{{ $.all.item }}"}}
    flow, passed = api.publish(steps), []
    for path in ("/write/all", "/after/all", None):
        receiver.failing = {path}
        passed.append(api.steps(flow.run())["all"]["output"]["results"])
    assert passed == [[1, 2], [1, 2], []]


def test_a_caught_loop_frees_its_keys_and_so_does_the_last_automatic_retry(api, receiver):
    steps = guarded(receiver)
    caught = {"type": "loop", "config": {"over": [1]}, "policy": {"on_failure": "continue"}}
    looped = api.publish({"all": caught | {"next": {"each": "once"}}} | steps)
    retried = api.publish(steps, settings={"auto_retry": {"retries": 1, "wait": "10ms"}})
    receiver.failing = {"/before/1", "/before/2"}
    assert looped.run({"id": 1})["status"] == "warning"
    failed = retried.run({"id": 2})
    assert (failed["status"], failed["attempt"]) == ("error", 2)
    receiver.failing = set()
    assert (looped.run({"id": 1})["status"], retried.run({"id": 2})["status"]) == ("success",) * 2
    assert writes(receiver) == ["1", "2"]


def test_spaces_around_a_key_do_not_count_and_a_key_stored_with_them_still_holds(api, site):
    flow = api.publish("once: {type: dedupe, config: {key: '{{ $.trigger.id }}'}}")
    ids = ("a", "a ", [" a", 1], ["a", 1], " ")
    statuses = [flow.run({"id": each})["status"] for each in ids]
    assert statuses == ["success", "duplicate", "success", "duplicate", "error"]

    ((flow_id,),) = site.sql("SELECT id FROM flows WHERE slug = $1", flow.slug)
    site.sql(
        "INSERT INTO dedupe_keys (digest, run_id, holder, expires_at) "
        "VALUES ($1, gen_random_uuid(), '', clock_now() + interval '1 h')",
        digest(f"{flow_id}/once/False/b "),
    )
    assert flow.run({"id": "b "})["status"] == "duplicate"


def test_a_key_expires_and_is_swept_unless_repeats_renew_it(new_site):
    site = new_site()
    site.serve()
    with site.tenant() as api:
        flow = api.publish("once: {type: dedupe, config: {key: '{{ $.trigger.id }}', within: 1h}}")
        assert [flow.run({"id": n})["status"] for n in (1, 2, 1)][1:] == ["success", "duplicate"]
        site.move_clock(3601)
        assert [flow.run({"id": 1})["status"] for _ in "ab"] == ["success", "duplicate"]

        renewed = api.publish("once: {type: dedupe, config: {key: 1, within: 1h, renew: true}}")
        statuses = []
        for seconds in (0, 2400, 2400, 2400, 3601):
            site.move_clock(seconds)
            statuses.append(renewed.run()["status"])
        assert statuses == ["success", "duplicate", "duplicate", "duplicate", "success"]
    site.worker()
    until(lambda: len(site.sql("SELECT 1 FROM dedupe_keys")) == 1)


def test_a_saved_query_keeps_the_key_only_if_it_may_write(api):
    facts = Facts(api)
    for role, second in (("reader", "error"), ("writer", "duplicate")):
        ok(facts.save(role, "SELECT 1", role))
        flow = api.publish(f"""
            once: {{type: dedupe, config: {{key: 1}}, next: ask}}
            ask: {{type: run_query, config: {{fact_base: shop, query: {role}}}, next: stop}}
            stop: {{type: fail, config: {{code: later, message: It failed later}}}}
        """)
        assert [flow.run()["status"] for _ in range(2)] == ["error", second]
