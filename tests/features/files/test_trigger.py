from tests.support.api import ok
from tests.support.files import Store
from tests.support.waiting import until

READ = """
read: {type: read_file, config: {file: "{{ $.trigger }}"}, next: out}
out: {type: respond, config: {body: "{{ $.read.content }}"}}
"""


def watching(**config):
    return {"type": "file", "config": {"store": "files", "settle": 0} | config}


def outputs(flow, count):
    until(lambda: len([run for run in flow.runs() if run["ended_at"]]) >= count, 40)
    return sorted(run["output"] for run in flow.runs())


def test_each_version_of_a_file_starts_one_run_once_it_is_whole(new_site):
    site = new_site()
    site.serve()
    site.worker()
    with site.tenant() as api:
        store = Store(api)
        store.put("a.txt", "part")
        store.put("a.other", "not matched")
        flow = api.publish(READ, watching(pattern="*.txt", settle="1h"))

        def seen(known=None):
            query = "SELECT version FROM file_sightings WHERE since IS NOT NULL"
            return until(lambda: (rows := site.sql(query)) != known and rows)

        first = seen()
        site.move_clock(3000)
        with next(site.folder.glob("files/**/a.txt")).open("a") as growing:
            growing.write(" and the rest")
        seen(first)
        site.move_clock(3700)
        assert outputs(flow, 1) == ["part and the rest"]
        store.put("a.txt", "changed")
        seen()
        site.move_clock(3700)
        assert outputs(flow, 2) == ["changed", "part and the rest"]


def test_a_file_moves_by_its_runs_end_and_a_retry_still_finds_it(api, any_store, receiver):
    store = any_store
    store.put("done/a.txt", "from before")
    store.put("in/a.txt", "new")
    receiver.script((400, {}), (200, {}))
    steps = f"call: {{type: http_request, config: {{url: '{receiver.url}'}}, next: read}}{READ}"
    flow = api.publish(steps, watching(pattern="in/*", move_to="done", error_to="failed"))
    until(lambda: store.paths() == ["done/a.txt", "failed/a.txt"], 40)
    (run,) = flow.runs()
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert api.ended(run["id"])["output"] == "new"
    until(lambda: store.paths() == [f"done/a-{run['id']}.txt", "done/a.txt"])
    assert store.get("done/a.txt") == b"from before"


def test_a_file_that_a_test_writes_sets_off_nothing(api, store):
    by_file = api.publish(READ, watching())
    by_event = api.publish(READ, {"type": "event", "config": {"name": "file.created"}})
    config = {"store": "files", "path": "{{ $.trigger.n }}.txt", "content": "{{ $.trigger.n }}"}
    writer = api.publish({"write": {"type": "write_file", "config": config}})
    ok(api.post(f"{writer.path}/test?wait=30", json={"payload": {"n": "a test"}}), 200)
    writer.run({"n": "real"})
    store.put("uploaded.txt", "uploaded")
    assert outputs(by_file, 2) == outputs(by_event, 2) == ["real", "uploaded"]


def test_a_store_that_cannot_be_watched_makes_one_failed_run(api, site, s3):
    s3.connect(api, bucket="no-such-bucket")
    Store(api, connection="bucket")
    flow = api.publish(READ, watching())
    hurry = "UPDATE trigger_states SET due_at = clock_now() WHERE failures = $1 RETURNING 1"
    for failures in (1, 2, 3):
        until(lambda failures=failures: site.sql(hurry, failures))
    (run,) = until(flow.runs)
    assert "NoSuchBucket" in api.ended(run["id"])["error"]["message"]
    ok(api.post(f"{flow.path}/disable"))
