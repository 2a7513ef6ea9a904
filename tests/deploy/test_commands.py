"""`serve`, `worker`, `run` and `admin create-tenant`, as typed in a shell."""

import json
import socket
import subprocess

import psutil
import pytest

from headrace.base.errors import Refusal
from headrace.deploy.settings import read_settings
from tests.support.api import Api, document, ok
from tests.support.error_log import ERROR_LOG
from tests.support.paths import EXAMPLES
from tests.support.servers import HEADRACE, execute, is_alive, is_healthy, query
from tests.support.waiting import until

EXAMPLE = EXAMPLES / "order-total.yaml"
ANSWER = "answer: {type: respond, config: {body: 42}}"


def headrace(site, *arguments, stdin="", **settings):
    command, environment = [HEADRACE, *map(str, arguments)], site.environment(**settings)
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True)
    ERROR_LOG.scan(done.stderr)
    return done


def test_create_tenant_works_beside_a_running_server(site):
    done = headrace(site, "admin", "create-tenant", "Größe & Co", "--owner", "boss@example.com")
    made = json.loads(done.stdout)
    assert (made.keys(), made["solution"]) == (
        {"tenant", "solution", "token", "invite_url"},
        "main",
    )
    api = Api(site.url, **made)
    assert api.run(ANSWER)["output"] == 42
    assert "Größe &amp; Co" in api.get(made["invite_url"]).text


def test_create_tenant_with_a_bad_address_makes_nothing(site):
    done = headrace(site, "admin", "create-tenant", "Half made", "--owner", "nobody")
    assert (done.returncode, done.stdout, "email" in done.stderr) == (1, "", True)
    assert site.sql("SELECT FROM tenants WHERE name = 'Half made'") == []


def test_run_prints_the_run_and_leaves_nothing_behind(site):
    payload = '{"lines": [{"price": 0.1}, {"price": 0.2}]}'
    done = headrace(site, "run", EXAMPLE, "--input", "-", stdin=payload)
    assert (done.returncode, done.stderr) == (0, "total success\nanswer success\n")
    assert json.loads(done.stdout)["output"] == {"total": 0.3, "free_shipping": False}
    assert site.sql("SELECT FROM pg_namespace WHERE nspname LIKE 'scratch%'") == []
    assert site.sql("SELECT FROM tenants WHERE name = 'Local'") == []


def test_run_exits_with_1_for_a_failed_run_and_names_the_line_of_a_problem(site, tmp_path):
    file = tmp_path / "My flow.json"
    file.write_text(json.dumps(document("a: {type: map, config: {value: '{{ 1 / 0 }}'}}")))
    done = headrace(site, "run", file)
    assert (done.returncode, json.loads(done.stdout)["error"]["step"]) == (1, "a")
    file.write_text("name: A\ntrigger: {type: manual, next: nowhere}")
    done = headrace(site, "run", file)
    assert (done.returncode, done.stdout, f"{file}:2: error" in done.stderr) == (1, "", True)


def test_a_web_only_server_queues_runs_until_a_worker_takes_them(new_site):
    site = new_site()
    assert f"{site.url}/setup/" in site.serve("--web-only").output
    api = site.tenant()
    flow = api.publish(ANSWER, "webhook")
    early = ok(api.post(f"{flow.path}/runs?wait=0.2"), 202)
    assert early["status"] == "queued"
    worker = site.worker()
    assert api.ended(early["id"])["output"] == ok(flow.deliver(wait=30), 200) == 42
    assert worker.stop() == 0


def test_several_processes_serve_one_port_and_end_with_a_killed_parent(new_site):
    site = new_site(execute)
    server = site.serve("--processes", "2")
    assert site.tenant().run(ANSWER)["output"] == 42
    children = psutil.Process(server.popen.pid).children()
    assert sum("spawn_main" in " ".join(child.cmdline()) for child in children) == 2
    server.kill()
    until(lambda: not any(map(is_alive, children)), 60)
    assert not is_healthy(site.url)


def test_a_port_in_use_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = headrace(site, "serve", "--port", port)
    assert (done.returncode, f"Cannot listen on 127.0.0.1:{port}" in done.stderr) == (1, True)


def test_an_unreachable_database_is_named_in_one_line_without_its_password(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/flows"
        done = headrace(site, "worker", database_url=url)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "hunter2" in line) == (1, False)
    assert line.startswith("Error: HEADRACE_DATABASE_URL: cannot connect to PostgreSQL")


def test_a_database_that_cannot_hold_every_character_is_refused(site, servers):
    query(servers["postgres"], "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    url = servers["postgres"].replace("/postgres?", "/latin?")
    assert "This database has" in headrace(site, "worker", database_url=url).stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@localhost/flows"),
        ("REDIS_URL", "localhost:6379"),
        ("BASE_URL", "https://example.com/flows"),
        ("SLOTS", "many"),
        ("ALLOW_HOSTS", "10.0.0.0/99"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(f"HEADRACE_{name}", value)
    with pytest.raises(Refusal, match=f"^HEADRACE_{name}: ") as refusal:
        read_settings()
    assert "hunter2" not in refusal.value.message


def test_a_mistyped_setting_is_pointed_out(monkeypatch, caplog):
    monkeypatch.setenv("HEADRACE_DATABASE_URI", "postgresql:///flows")
    read_settings()
    assert "HEADRACE_DATABASE_URI" in caplog.text and "'DATABASE_URL'" in caplog.text
