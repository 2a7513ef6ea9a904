"""What a user does after a recording was made.

The recorder does it with the release, and the test with today's code. Both must send the same.
"""

import hmac

from tests.support.api import Flow, ok
from tests.support.waiting import until

PAYLOAD = {
    "name": "Tea & <Cake>/é",
    "amount": 12.5,
    "lines": [{"item": "tea", "count": 2}, {"item": "=cake", "count": 10**20}],
}
UNSENT_MAIL = "SELECT FROM unsent_mail WHERE state IN ('queued', 'sending')"


def run_flow(site, api, services, slug):
    run = Flow(api, slug).run(PAYLOAD)
    assert run["status"] in ("success", "duplicate"), run
    until(lambda: not site.sql(UNSENT_MAIL))
    return services.take()


def run_published_flows(site, api, services, recording):
    return {slug: run_flow(site, api, services, slug) for slug in recording["sending"]}


def fire_triggers(site, api, services, recording):
    hook, body = recording["webhook"], b'{"order": 7}'
    digest = hmac.digest(hook["secret"].encode(), body, "sha256").hex()
    for key in ("delivered before", "new"):
        headers = {"x-flow-signature": f"sha256={digest}", "idempotency-key": key}
        ok(site.visit("POST", hook["url"], content=body, headers=headers))
    answer = site.visit("POST", recording["links"]["standing form"], data={"amount": "3"})
    assert answer.status_code == 200, answer.text
    ok(api.put(f"{api.s}/file-stores/files/files/incoming/new.txt", content=b"new"))
    for slug, count in recording["successes"].items():
        await_successes(api, slug, count + 1)
    return services.take()


def await_successes(api, slug, count):
    until(lambda: [run["status"] for run in Flow(api, slug).runs()] == ["success"] * count)


def finish_runs(site, api, services, recording):
    """Everything but the dropped write and the one that was in flight at the crash."""
    runs, links = recording["runs"], recording["links"]
    ok(site.visit("POST", links["callback"], json={"done": True}), 202)
    assert site.visit("POST", links["form"], data={"note": "Yes"}).status_code == 200
    ok(api.post(f"{api.s}/flows/paused/resume"))
    for name in ("failed", "retried", "large", "partial", "cancelled"):
        ok(api.post(f"/runs/{runs[name]}/retry"))
    happened = {"resolution": "happened", "output": {"body": {"id": "by hand"}}}
    ok(api.post(f"/runs/{runs['happened']}/resolve", json=happened))
    ok(api.post(f"/runs/{runs['resend']}/resolve", json={"resolution": "resend"}))
    # Moving the clock ends the leases of the runs that are executing.
    until(lambda: not site.sql("SELECT FROM open_runs WHERE state IN ('ready', 'running', 'held')"))
    site.set_clock(recording["time"] + 2 * 3600)
    statuses = {name: api.ended(run)["status"] for name, run in runs.items()}
    failed = {name: status for name, status in statuses.items() if status != "success"}
    assert failed == {"dropped": "error", "crashed": "error"}
    await_successes(api, "on-schedule", 1)
    return services.take()


def carry_on(site, api, services, recording):
    """Gives the requests that were sent, by what caused them."""
    services.web.repaired = True
    given = site, api, services, recording
    return run_published_flows(*given) | {
        "triggers": fire_triggers(*given),
        "open runs": finish_runs(*given),
        "expired tokens": run_flow(site, api, services, "send-oauth"),
    }


def read_runs(api, recording):
    """How each recorded run stands, and the output of each step that has succeeded."""
    found = {}
    for name, run_id in recording["runs"].items():
        run = ok(api.get(f"/runs/{run_id}"))
        steps = {
            f"{item['step']} {item['iteration']}": item["output"]
            for item in api.trail(run)
            if item["status"] == "success"
        }
        error = run["error"] and [run["error"]["code"], run["error"]["step"]]
        summary = {key: run[key] for key in ("status", "output", "unresolved")}
        payload = ok(api.get(f"/runs/{run_id}/payload"))
        found[name] = summary | {"error": error, "payload": payload, "steps": steps}
    return found
