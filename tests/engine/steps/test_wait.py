import httpx
import pytest

from headrace.base.cipher import Cipher
from headrace.base.names import digest
from tests.support.api import ok
from tests.support.waiting import until


def job(receiver, patience="1h", **outlets):
    body = {"callback": "{{ callback_url('job') }}"}
    return {
        "start": {
            "type": "http_request",
            "config": {"method": "POST", "url": receiver.url, "body": body},
            "next": "finished",
        },
        "finished": {
            "type": "wait",
            "config": {"key": "job", "timeout": patience},
            "next": {"done": "answer"} | outlets,
        },
        "answer": {"type": "respond", "config": {"body": "{{ $.finished.body }}"}},
        "linger": {"type": "delay", "config": {"duration": "1h"}},
    }


def call(receiver, body, change=lambda url: url):
    receiver.has(1)
    return httpx.post(change(receiver.requests[0].json["callback"]), json=body, verify=False)


def test_a_callback_ends_the_wait_and_the_first_call_stands(api, receiver):
    run_id = api.publish(job(receiver)).start()
    api.reaches(run_id, "waiting")
    assert call(receiver, {}, lambda url: url + "0").status_code == 404
    assert ok(call(receiver, {"id": 9007199254740993}), 202)["first"] is True
    assert ok(call(receiver, {"id": 2}), 202)["first"] is False
    assert api.ended(run_id)["output"] == {"id": 9007199254740993}


def test_a_form_encoded_callback_becomes_an_object(api, receiver):
    run_id = api.publish(job(receiver)).start()
    receiver.has(1)
    ok(httpx.post(receiver.requests[0].json["callback"], data={"to": "Köln"}, verify=False), 202)
    assert api.ended(run_id)["output"] == {"to": "Köln"}


def test_an_early_call_is_kept(api, receiver):
    receiver.hold()
    run_id = api.publish(job(receiver)).start()
    ok(call(receiver, "early"), 202)
    receiver.released.set()
    assert api.ended(run_id)["output"] == "early"


def test_a_call_reaches_a_run_that_is_busy_on_another_branch(api, receiver):
    receiver.hold(lambda received: received.path == "/slow")
    steps = job(receiver)
    steps["start"]["next"] = ["finished", "slow"]
    steps["slow"] = {"type": "http_request", "config": {"url": f"{receiver.url}/slow"}}
    run_id = api.publish(steps).start()
    receiver.has(2)
    ok(call(receiver, "now"), 202)
    assert until(lambda: ok(api.get(f"/runs/{run_id}"))["output"]) == "now"


def test_a_call_that_arrives_while_the_run_is_parking_is_not_lost(new_site, receiver):
    site = new_site()
    site.serve()
    api = site.tenant()
    # Stands in for a call that commits between the step's last look and the run's parking.
    site.sql("""
        CREATE FUNCTION call_now() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO signals SELECT run_id, split_part(name, '/', 1),
                '{"body": "just in time", "received_at": null}'
            FROM signals WHERE run_id = NEW.run_id ON CONFLICT DO NOTHING;
            UPDATE open_runs SET signals = signals + 1 WHERE id = NEW.run_id;
            RETURN NULL;
        END $$""")
    site.sql("""
        CREATE CONSTRAINT TRIGGER call_now AFTER INSERT ON signals INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.name LIKE '%/waiter') EXECUTE FUNCTION call_now()""")
    assert api.run(job(receiver))["output"] == "just in time"


@pytest.mark.parametrize("outlet", ["timeout", "error"])
def test_a_run_goes_on_after_the_timeout_and_a_late_call_is_told_so(api, receiver, outlet):
    run_id = api.publish(job(receiver, "100ms", **{outlet: "linger"})).start()
    api.reaches(run_id, "waiting")
    assert ok(call(receiver, {}), 410)["code"] == "timed_out"
    assert api.steps({"id": run_id})["finished"]["outlet"] == outlet


def test_without_the_outlet_a_timeout_fails_and_retry_waits_again(api, receiver):
    flow = api.publish(job(receiver, "100ms"), name="Job")
    failed = flow.run()
    assert failed["error"]["code"] == "wait_timeout"
    assert ok(call(receiver, {}), 410)["code"] == "run_ended"
    api.publish(job(receiver), slug=flow.slug, name="Job")
    ok(api.post(f"/runs/{failed['id']}/retry", json={"current_version": True}))
    ok(call(receiver, "done"), 202)
    assert (api.ended(failed["id"])["output"], len(receiver.requests)) == ("done", 1)


def test_one_key_for_two_waits_fails_instead_of_sharing_the_call(api):
    run = api.run("""
        each: {type: loop, config: {over: [1, 2], concurrency: 2}, next: {each: hold}}
        hold: {type: wait, config: {key: job}}
    """)
    assert run["error"]["code"] == "key_used"


@pytest.mark.parametrize(("handed_out", "key"), [("job", "job "), (" job", "job")])
def test_spaces_around_a_key_do_not_count(api, receiver, handed_out, key):
    steps = job(receiver)
    steps["start"]["config"]["body"] = {"callback": f"{{{{ callback_url('{handed_out}') }}}}"}
    steps["finished"]["config"]["key"] = key
    run_id = api.publish(steps).start()
    api.reaches(run_id, "waiting")
    call(receiver, "done")
    assert api.ended(run_id)["output"] == "done"


@pytest.mark.parametrize("early", [True, False])
def test_an_address_for_an_untrimmed_key_still_ends_the_wait(api, site, receiver, early):
    def call_as_handed_out_by_the_first_release():
        run_id, tag = until(flow.runs)[0]["id"], digest("job ").hex()[:24]
        signature = cipher.sign(f"callback/{run_id}/{tag}")
        return ok(httpx.post(f"{api.url}/callbacks/{run_id}/{tag}/{signature}", json="done"), 202)

    ((sealed,),), key = site.sql("SELECT sealed FROM signing_key"), site.settings.secret_key
    cipher, steps = Cipher(key, Cipher(key).open(sealed)), job(receiver)
    steps["finished"]["config"]["key"] = "job "
    flow = api.publish(steps)
    if early:
        receiver.answer = lambda _: (200, call_as_handed_out_by_the_first_release())
    run_id = flow.start()
    if not early:
        api.reaches(run_id, "waiting")
        call_as_handed_out_by_the_first_release()
    assert api.ended(run_id)["output"] == "done"
