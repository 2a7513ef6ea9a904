from tests.support.api import at_once, ok, refused


def keeper(api, **config):
    state = {"type": "state", "config": {"key": "n"} | config, "next": "out"}
    return api.publish({"it": state, "out": {"type": "respond", "config": {"body": "{{ $.it }}"}}})


def test_increments_at_once_each_count_and_flows_and_tests_have_their_own_keys(api):
    flow = keeper(api, action="increment", value=0.1, default=1)
    counted = at_once(10, lambda _: flow.run()["output"]["value"])
    assert sorted(counted) == [number / 10 for number in range(11, 21)]
    tested = ok(api.post(f"{flow.path}/test?wait=30", json={}), 200)
    assert tested["output"] == {"value": 1.1, "found": False}
    assert keeper(api, default="none").run()["output"] == {"value": "none", "found": False}
    (kept,) = api.every(f"{api.s}/state", flow=flow.slug, test="true")
    assert (kept["key"], kept["value"], kept["run"]) == ("n", 1.1, tested["id"])

    ok(api.put(f"{api.s}/state?flow={flow.slug}", json={"key": "n", "value": "many"}))
    assert flow.run()["error"]["code"] == "not_a_number"
    ok(api.delete(f"{api.s}/state?flow={flow.slug}&key=n"))
    refused(api.delete(f"{api.s}/state?flow={flow.slug}&key=n"), 404)
    assert flow.run()["output"]["value"] == 1.1


def test_spaces_around_a_key_do_not_count_and_one_stored_with_them_stays_apart(api, site):
    flow = keeper(api, action="increment", key="{{ $.trigger.key }}")
    path = f"{api.s}/state?flow={flow.slug}"

    def values():
        return {each["key"]: each["value"] for each in ok(api.get(path))["items"]}

    assert ok(api.put(path, json={"key": "n ", "value": 1}))["key"] == "n"
    assert flow.run({"key": " n\N{NO-BREAK SPACE}"})["output"] == {"value": 2, "found": True}
    assert flow.run({"key": " "})["error"]["code"] == "empty_key"
    refused(api.put(path, json={"key": " ", "value": 1}), 422, "empty_key")

    site.sql(
        "UPDATE state_values SET key = 'n ' WHERE flow_id = (SELECT id FROM flows WHERE slug = $1)",
        flow.slug,
    )
    for key in ("n ", "n"):
        flow.run({"key": key})
    assert values() == {"n": 1, "n ": 3}
    assert [api.delete(f"{path}&key=n%20").status_code for _ in range(2)] == [204, 404]
    assert values() == {"n": 1}


def test_a_shared_key_is_set_read_and_deleted_within_its_solution_and_its_limits(api, site):
    setter = keeper(api, action="set", value="{{ $.trigger.v }}", shared=True)
    value = {"z": 2**70, "a": "\0"}
    setter.run({"v": value})
    assert setter.run({"v": "x" * 70_000})["error"]["code"] == "too_large"
    assert keeper(api, shared=True).run()["output"] == {"value": value, "found": True}
    ok(api.put("/solutions/other"))
    assert api.every("/solutions/other/state") == []
    refused(api.get(f"/solutions/other/state?flow={setter.slug}"), 404)
    assert keeper(api, action="delete", shared=True).run()["output"]["value"] == value
    assert api.every(f"{api.s}/state") == []

    run = setter.run({"v": 1})
    site.sql(
        "INSERT INTO state_values (solution_id, test, owner_id, key, value, updated_at) "
        "SELECT solution_id, test, owner_id, 'k' || n, value, updated_at "
        "FROM state_values, generate_series(2, 10000) n WHERE run_id = $1",
        run["id"],
    )
    refused(api.put(f"{api.s}/state", json={"key": "more", "value": 1}), 409, "state_full")
    assert setter.run({"v": 2})["status"] == "success"
    assert len(api.every(f"{api.s}/state", q="K99")) == 111
