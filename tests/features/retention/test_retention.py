from headrace.features.retention.pruner import BATCH
from tests.support.api import ok, refused
from tests.support.calls import call, respond
from tests.support.history import add_history, counted
from tests.support.leftovers import rows_naming
from tests.support.receiver import DROP
from tests.support.waiting import until

DAY = 86400


def subflow(flow, then=None):
    return {"type": "subflow", "config": {"flow": flow.slug}, "next": then or {}}


def test_old_runs_go_with_all_that_hangs_on_them_and_what_is_unfinished_stays(new_site, receiver):
    site = new_site()
    server = site.serve()
    api, patient = site.tenant(), site.tenant("Patient")
    assert ok(api.get(f"{api.s}/retention")) == {"days": 30}
    refused(api.put(f"{api.s}/retention", json={"days": 0}), 422)
    ok(patient.put(f"{api.s}/retention", json={"days": 60}))
    keyed, key = patient.publish({"say": respond(1)}), {"idempotency-key": "once"}
    kept_longer = ok(patient.post(f"{keyed.path}/runs?wait=60", headers=key))

    receiver.script((200, {"text": "x" * 20_000}), DROP)
    large = api.run(
        {
            "get": call(receiver.url, "GET", then="stop"),
            "stop": {"type": "fail", "config": {"message": "No"}},
        }
    )
    child = api.publish({"say": respond(1)})
    ended = api.run({"ask": subflow(child)})
    add_history(site, ended, 2 * BATCH + 50, days=1)
    form = {"title": "Why?", "fields": [{"name": "why", "type": "text"}]}
    cancelled = api.publish({"ask": {"type": "form", "config": form}}).start()
    pause = {"type": "delay", "config": {"duration": "300d"}}
    waiting = api.publish({"first": subflow(child, "pause"), "pause": pause}).start()
    until(lambda: site.sql("SELECT FROM forms") and child.runs(parent=waiting, status="success"))
    ok(api.post(f"/runs/{cancelled}/cancel"))
    (child_of_waiting,) = child.runs(parent=waiting)
    child = api.publish({"send": call(receiver.url)})
    parent = api.run({"ask": subflow(child)})
    (in_doubt,) = child.runs()
    counted(site)
    until(lambda: not site.sql("SELECT FROM aftermaths"))
    old = [large["id"], ended["id"], cancelled]
    assert rows_naming(site, old) >= {"trail", "large_values", "counted_runs", "run_spans", "forms"}

    server.stop()
    site.sql("UPDATE idempotency_keys SET created_at = created_at + interval '20 days'")
    site.move_clock(31 * DAY)
    site.serve()
    recent = api.run({"say": respond(1)})
    left = {waiting, child_of_waiting["id"], parent["id"], in_doubt["id"], recent["id"]}
    until(lambda: {run["id"] for run in api.every(f"{api.s}/runs")} == left)
    until(lambda: rows_naming(site, old) == {"audit_entries"})
    assert patient.ended(kept_longer["id"])

    ok(api.post(f"/runs/{in_doubt['id']}/resolve?wait=60", json={"resolution": "happened"}))
    ok(api.post(f"/runs/{parent['id']}/retry"), 200, 409)
    api.reaches(parent["id"], "success")
    ok(patient.put(f"{api.s}/retention", json={"days": 7}))
    until(lambda: patient.get(f"/runs/{kept_longer['id']}").status_code == 404)
    refused(patient.post(f"{keyed.path}/runs", headers=key), 409, "already_accepted")
    assert keyed.runs() == []
