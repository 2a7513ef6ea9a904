from tests.support.api import ok
from tests.support.forms import DEPUTY, MANAGER, asking, outsider, parked
from tests.support.waiting import until


def notifying(**config):
    return {"tell": {"type": "notify", "config": {"message": "Late"} | config}}


def test_a_group_is_spelled_out_and_a_warning_marks_the_run(api, mailbox):
    group = f"{api.s}/notification-groups/finance"
    saved = ok(api.put(group, json={"recipients": [MANAGER.upper(), DEPUTY, MANAGER]}))
    assert saved["recipients"] == [MANAGER, DEPUTY]
    steps = notifying(message="{{ $.trigger.text }}", level="warning", to=["finance", DEPUTY])
    run = api.run(steps, {"text": "<b>Late</b>\nagain\0"})
    assert (run["status"], api.steps(run)["tell"]["output"]["emailed"]) == (
        "warning",
        [MANAGER, DEPUTY],
    )
    assert "&lt;b&gt;Late&lt;/b&gt;<br>again" in mailbox.wait_for(MANAGER).body("html")
    until(lambda: not api.every(f"{api.s}/outbox"))
    assert len(mailbox.to(DEPUTY)) == 1
    assert ok(api.delete(group), 409)["code"] == "in_use"


def test_a_group_holds_addresses_and_belongs_to_one_solution(api):
    ok(api.put("/solutions/other", json={"name": "Other"}))
    group = "/solutions/other/notification-groups/finance"
    for recipients in ([], ["sales"]):
        ok(api.put(group, json={"recipients": recipients}), 422)
    ok(api.put(group, json={"recipients": [MANAGER]}))
    assert [each["code"] for each in api.draft(notifying(to="finance")).problems] == ["boundary"]
    run = api.run(notifying(to="{{ $.trigger.to }}"), {"to": "finance"})
    assert run["error"]["code"] == "boundary"


def test_mail_survives_a_crash_and_none_is_sent_twice(new_site, mailbox):
    """The server first has no mail server, so its mail is held, and can be read and sent later."""
    site = new_site()
    process, api = site.serve(), site.tenant()
    run_id = parked(api, asking())
    (held,) = api.every(f"{api.s}/outbox")
    path = f"{api.s}/outbox/{held['id']}"
    link = next(line for line in ok(api.get(path))["text"].split() if "/forms/" in line)
    assert link not in str(list(site.sql("SELECT * FROM unsent_mail")[0]))
    builder = ok(api.post("/tokens", json={"name": "b", "role": "builder"}))["token"]
    ok(api.get(path, headers={"authorization": f"Bearer {builder}"}), 403)
    ok(site.tenant().get(path), 404)
    assert ok(api.post(f"{path}/send"), 409)["code"] == "no_mail_server"
    run = api.run({"mail": {"type": "send_email", "config": {"to": DEPUTY, "subject": "Hi"}}})
    assert "held in the Outbox" in api.steps(run)["mail"]["output"]["note"]

    process.stop()
    process = site.serve(smtp_url=mailbox.url)
    mailbox.replying.clear()
    ok(api.post(f"{path}/send"))
    assert mailbox.wait_for(MANAGER).link == link
    process.kill()
    mailbox.replying.set()
    site.move_clock(3600)
    site.serve(smtp_url=mailbox.url)
    until(lambda: ok(api.get(path))["state"] == "unknown")
    assert len(mailbox.received) == 1
    assert (outsider.post(link).status_code, api.ended(run_id)["status"]) == (200, "success")
    ok(api.get(path), 404)
