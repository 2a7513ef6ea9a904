"""Records an installation of a release, for the tests that upgrade it. Do this at each release:

    .venv/bin/python -m tests.upgrade.record 0.2.0 PATH/TO/THAT/RELEASE/bin/headrace

First add the release's new steps, triggers and resources to solution.yaml. Use the oldest
PostgreSQL that the tests run on, because a dump does not load into an older one.
"""

import argparse
import gzip
import json
import re
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ruamel.yaml import YAML

from headrace.deploy.embedded import embedded
from tests.support.api import Api, Flow, ok
from tests.support.pages import PASSWORD
from tests.support.waiting import until
from tests.upgrade import scenario
from tests.upgrade.installation import Installation
from tests.upgrade.services import services as start_services

HERE, OWNER = Path(__file__).parent, "owner@example.com"
LEFT_AS = {
    "waiting": "delay callback form subflow agent loop auto-retry ordered cancelled",
    "queued": "paused debounced",
    "error": "failed retried large happened resend dropped",
    "partial_success": "partial",
}


def read_solution(services):
    soon = time.gmtime(time.time() + 90 * 60)
    text = (HERE / "solution.yaml").read_text().replace("WEB", services.web.url)
    text = text.replace("HOST_KEY", services.sftp.host_key)
    text = text.replace("CRON", f"{soon.tm_min} {soon.tm_hour} * * *")
    # Through JSON, so that the steps which flows share become copies.
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text)))


def expand_flow(slug, flow, web):
    names = list(flow["steps"])
    for step, following in zip(flow["steps"].values(), [*names[1:], {}], strict=True):
        step.setdefault("next", following)
        if "write" in step:
            config = {"method": "POST", "url": f"{web.url}/runs/{slug}/{step.pop('write')}"}
            step |= {"type": "http_request", "config": config | {"body": step.pop("body", {})}}
    trigger = flow.get("trigger", {"type": "manual"}) | {"next": names[0]}
    return flow | {"name": slug, "trigger": trigger}


def store_data(api):
    facts = f"{api.s}/fact-bases/shop"
    for sql in (
        "CREATE TABLE orders (id bigint PRIMARY KEY, total numeric)",
        "INSERT INTO orders VALUES (1, 19.90)",
    ):
        ok(api.post(f"{facts}/sql", json={"sql": sql, "role": "writer"}))
    saved = {"sql": "SELECT * FROM orders ORDER BY id", "role": "reader"}
    ok(api.put(f"{facts}/queries/orders", json=saved))
    ok(api.put(f"{api.s}/file-stores/files/files/prices.csv", content=b"item,price\ntea,2.50\n"))
    ok(api.put(f"{api.s}/state", json={"key": "cursor", "value": {"page": 3}}))


def store_solution(api, services):
    """Gives the answer to each PUT."""
    answers = {}
    for path, body in read_solution(services).items():
        kind, slug = path.split("/")
        given = expand_flow(slug, body, services.web) if kind == "flows" else body
        answers[path] = ok(api.put(f"{api.s}/{path}", json=given))
        if kind == "fact-bases":
            store_data(api)
        if kind in ("flows", "agents"):
            ok(api.post(f"{api.s}/{path}/publish"))
        if kind == "flows":
            ok(api.post(f"{api.s}/{path}/enable"))
    return answers


def use_triggers(api, site):
    hook = Flow(api, "on-webhook")
    headers = hook.signature(body := b'{"order": 7}') | {"idempotency-key": "delivered before"}
    ok(site.visit("POST", hook.hook["url"], content=body, headers=headers))
    ok(api.put(f"{api.s}/file-stores/files/files/incoming/old.txt", content=b"old"))
    used = ["on-webhook", "on-event", "on-linked", "on-file"]
    for slug in used:
        scenario.await_successes(api, slug, 1)
    return {"webhook": hook.hook, "successes": dict.fromkeys(used, 1) | {"on-form": 0}}


def leave_runs(api, services):
    runs, payload = {}, {"key": "a", "wait": 3600}
    large = {"text": " ".join(map(str, range(2500)))}
    ok(api.post(f"{api.s}/flows/paused/pause"))
    for status, slugs in LEFT_AS.items():
        for slug in slugs.split():
            runs[slug] = Flow(api, slug).start(large if slug == "large" else payload)
            api.reaches(runs[slug], status)
    runs["blocked"] = Flow(api, "ordered").start(payload | {"wait": 0})
    ok(api.post(f"/runs/{runs['cancelled']}/cancel"))
    ok(api.post(f"/runs/{runs['retried']}/retry"))
    ok(api.post(f"/runs/{runs['dropped']}/resolve", json={"resolution": "dropped"}))
    for name in ("cancelled", "retried"):
        api.ended(runs[name])
    for slug in ("slow-child", "slow-tool"):
        until(lambda slug=slug: [run["status"] for run in Flow(api, slug).runs()] == ["waiting"])
    handed = next(each for each in services.web.requests if each.path == "/runs/callback/before")
    links = {"callback": handed.json, "form": services.mailbox.wait_for("manager@example.com").link}
    return runs, links


def use(site, services):
    """Works with the release as a user would, and gives what that user would know afterwards."""
    site.serve()
    tenant = json.loads(site.run("admin", "create-tenant", "Acme", "--owner", OWNER))
    assert site.visit("POST", tenant["invite_url"], data={"password": PASSWORD}).status_code == 303
    api = Api(site.url, tenant["token"])
    stored = store_solution(api, services)
    sending = [path.removeprefix("flows/") for path in stored if path.startswith("flows/send-")]
    links = {"standing form": ok(api.get(f"{api.s}/flows/on-form/form"))["url"]}
    for slug in sending:
        run = Flow(api, slug).run(scenario.PAYLOAD)
        assert run["status"] == "success", run
    links["viewport"] = services.mailbox.wait_for("reader@example.com").link
    links["endpoint"] = stored["endpoints/lookup"]["url"]
    recording = {"owner": OWNER, "token": api.token, "sending": sending}
    recording |= {"launchpad key": stored["launchpads/desk"]["key"]} | use_triggers(api, site)
    runs, more_links = leave_runs(api, services)
    return api, recording | {"runs": runs, "links": links | more_links}


def dump(site):
    """SQL that makes the databases again, with the Fact Bases' logins and privileges."""
    script = site.client("pg_dump", "--no-owner")
    for (name,) in site.sql("SELECT database FROM fact_bases"):
        logins = "SELECT rolname, rolpassword FROM pg_authid WHERE starts_with(rolname, $1)"
        for role, password in site.sql(logins, name):
            script += f"CREATE ROLE {role} LOGIN PASSWORD '{password}';\n"
        script += site.client("pg_dump", "--create", database=name)
    # Machines differ in their locales, and an older psql lacks \restrict.
    script = re.sub(r"(?m)^(CREATE DATABASE .* ENCODING = 'UTF8').*", r"\1;", script)
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", script)


def record(site, services, folder):
    api, recording = use(site, services)
    server = site.processes[0]
    site.run("pull", str(folder / "pulled"), HEADRACE_TOKEN=api.token)
    shutil.rmtree(folder / "pulled" / ".headrace")
    until(lambda: not site.sql(f"{scenario.UNSENT_MAIL} UNION ALL SELECT FROM aftermaths"))
    recording["read"] = scenario.read_runs(api, recording)
    recording["runs"]["crashed"] = Flow(api, "crashed").start()
    until(lambda: services.web.requests[-1].path.endswith("/hanging"))
    server.kill()
    services.web.released.set()
    sent = [each["request"] for each in services.take()]
    recording["written"] = [line for line in sent if line.startswith("POST /runs/")]
    site.run("admin", "backup", str(folder / "backup.zip"))
    (folder / "databases.sql.gz").write_bytes(gzip.compress(dump(site).encode(), mtime=0))
    recording["time"] = round(time.time()) + 60
    site.set_clock(recording["time"])
    site.serve()
    requests = scenario.carry_on(site, api, services, recording)
    (folder / "recording.json").write_text(json.dumps(recording) + "\n")
    (folder / "requests.json").write_text(json.dumps(requests, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description="Record an installation of a release.")
    parser.add_argument("version")
    parser.add_argument("command", help="that release's `headrace`")
    arguments = parser.parse_args()
    (folder := HERE / "releases" / arguments.version).mkdir(parents=True)
    with (
        tempfile.TemporaryDirectory() as temporary,
        embedded(work := Path(temporary), postgres=True, redis=True) as servers,
        start_services(work) as services,
        closing(Installation(servers, work, arguments.command)) as site,
    ):
        record(site, services, folder)


if __name__ == "__main__":
    main()
