"""What the builder asks of the server."""

from tests.support.api import document, ok

LOOPING = """
first: {type: set_variable, config: {values: {rate: 3}}, next: each}
each: {type: loop, config: {over: "{{ $.trigger.rows }}", collect: "{{ $.inner }}"},
       next: {each: inner, done: after}}
inner: {type: eval, config: {expression: "$.each.item.n * $.vars.rate"}}
after: {type: eval, config: {expression: "sum($.each.results)"}}
"""


def ask(api, what, status=200, **body):
    return ok(api.post(f"{api.s}/documents/{what}", json=body), status)


def test_checking_gives_problems_and_outlets_and_saves_nothing(api):
    draft = document("s: {type: switch, config: {cases: {a: 1}}}\nx: {type: nope}")
    flow = api.draft("a: {type: parallel}")
    draft["steps"]["sub"] = {"type": "subflow", "config": {"flow": "gone"}}
    found = ok(api.post(f"{flow.path}/check", json=draft))
    assert found["looks"]["s"]["outlets"] == ["a", "default", "error"]
    places = {(each["step"], each["field"]) for each in found["problems"]}
    assert {("s", "config.value"), ("x", "type"), ("sub", "config.flow")} <= places
    assert list(ok(api.get(flow.path))["steps"]) == ["a"]


def test_renaming_rewrites_references_and_nothing_that_only_looks_like_one(api):
    text = "$.a {{ $.a.a + $['a'].n + $.ab }} {{ '$.a' }} {{ $.trigger.a[?@.a == $.a] }}"
    steps = {
        "a": {"type": "parallel", "next": {"done": ["b"], "error": []}},
        "b": {"type": "map", "config": {"value": {"a": [text, "{{ $.a + }}"]}, "where": "$.a"}},
    }
    renamed = ask(api, "rename", document=document(steps), old="a", new="zed")
    assert list(renamed["steps"]) == ["zed", "b"]
    assert renamed["trigger"]["next"] == "zed"
    wanted = "$.a {{ $.zed.a + $.zed.n + $.ab }} {{ '$.a' }} {{ $.trigger.a[?@.a == $.zed] }}"
    assert renamed["steps"]["b"]["config"] == {
        "value": {"a": [wanted, "{{ $.a + }}"]},
        "where": "$.zed",
    }
    for bad in ("b", "vars", "Has Space"):
        refused = ask(api, "rename", 422, document=document(steps), old="a", new=bad)
        assert refused["code"] == "bad_step_id"


def test_pasted_steps_get_free_ids_and_lose_connections_to_the_outside(api):
    text = "a: {type: eval, next: [a_2, gone]}\na_2: {type: eval, config: {expression: $.a}}"
    assert ask(api, "paste", text=text, taken=["a", "a_3"]) == {
        "a_4": {"type": "eval", "next": ["a_2"]},
        "a_2": {"type": "eval", "config": {"expression": "$.a_4"}},
    }
    assert ask(api, "paste", 422, text="dear: colleague", taken=[])["code"] == "no_steps"


def test_a_step_is_shown_what_it_can_read_and_is_tested_on_that(api):
    flow = api.publish(LOOPING)
    run = flow.run({"rows": [{"n": n} for n in range(5, 105)]})
    trial = {"document": document(LOOPING), "run": run["id"]}

    def sources(step, **more):
        found = ask(api, "sample", step=step, **trial | more)["sources"]
        return {each["id"]: each["value"] for each in found if each["known"]}

    inside = sources("inner")
    assert (inside["each"], inside["vars"]) == ({"item": {"n": 5}, "index": 0}, {"rate": 3})
    assert inside["trigger"]["rows"][-1] == "… 80 more"
    assert "inner" not in sources("after")
    assert sources("each")["inner"] == 15
    assert sources("inner", mocks={"first": {"rate": 9}})["vars"] == {"rate": 9}

    def preview(text, **more):
        return ask(api, "preview", step="after", text=text, **trial | more)

    assert preview("{{ length($.each.results) }} rows") == {"value": "100 rows"}
    assert preview("{{ $.each.count }}", run=None) == {"needs": "each"}
    assert "cuont" in preview("{{ $.each.cuont }}")["error"]

    alone = ok(api.post(f"{flow.path}/trials", json=trial | {"step": "inner"}), 202)
    trail = api.steps(api.ended(alone["id"]))
    assert (alone["test"], trail["inner"]["output"], "after" in trail) == (True, 15, False)


def test_another_tenants_run_lends_no_data(api, site):
    with site.tenant() as other:
        run = other.run("a: {type: parallel}", {"private": 1})
    trial = {"document": document("a: {type: parallel}"), "step": "a", "run": run["id"]}
    assert ask(api, "preview", text="{{ $.trigger }}", **trial) == {"needs": "trigger"}
    assert ask(api, "sample", **trial)["result"] is None


FAILING = """
each: {type: loop, config: {over: "{{ $.trigger }}"}, next: {each: before}}
before: {type: eval, config: {expression: "$.each.item + 1"}, next: share}
share: {type: eval, config: {expression: "{part: 8 / $.each.item}"}, next: {error: say}}
say: {type: respond, config: {body: "{{ $.share.error.code }}"}}
"""


def test_an_error_branch_reads_the_failure_and_the_item_that_failed(api):
    flow, trial = api.publish(FAILING), {"document": document(FAILING), "step": "say"}

    def sources(**more):
        return {each["id"]: each["value"] for each in ask(api, "sample", **trial | more)["sources"]}

    def code(**more):
        return ask(api, "preview", text="{{ $.share.error.code }}", **trial | more)

    assert sources()["share"] == {"error": {"code": None, "message": None}}
    assert code(run=flow.run([4])["id"]) == {"value": "example"}
    assert code(mocks={"share": {"$error": {"code": "pinned"}}}) == {"value": "pinned"}
    run = flow.run([4, 2, 0, 1])["id"]
    assert code(run=run) == {"value": "expression_error"}
    assert (sources(run=run)["each"], sources(run=run)["before"]) == ({"item": 0, "index": 2}, 1)
    result = ask(api, "sample", **trial | {"step": "share", "run": run})["result"]
    assert (result["status"], result["iteration"]) == ("error", [2])


def test_a_pinned_failure_takes_the_error_outlet(api):
    mocks = {"share": {"$error": {"code": "pinned", "message": "No."}}}
    trial = {"document": document(FAILING), "payload": [4], "mocks": mocks}
    started = ok(api.post(f"{api.draft(FAILING).path}/trials", json=trial), 202)
    assert api.ended(started["id"])["output"] == "pinned"


def test_a_preview_reads_a_large_variable_whole(api):
    steps = """
    keep: {type: set_variable, config: {values: {rows: "{{ $.trigger.rows }}"}}, next: after}
    after: {type: parallel}
    """
    run = api.run(steps, {"rows": [f"row {n}" for n in range(2000)]})
    trial = {"document": document(steps), "run": run["id"], "step": "after"}
    assert ask(api, "preview", text="{{ $.vars.rows[-1] }}", **trial) == {"value": "row 1999"}
