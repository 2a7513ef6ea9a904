"""What an operator sees of the processes: probes, metrics and logs."""

import json
import logging
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from headrace.base.errors import Refusal
from headrace.deploy.logs import LogFormatter
from headrace.deploy.settings import Settings, read_settings
from tests.support.api import refused
from tests.support.servers import execute, free_port, is_healthy
from tests.support.waiting import until

TOKEN = "a-token-for-metrics"


def scrape(site):
    text = httpx.get(f"{site.url}/metrics", headers={"authorization": f"Bearer {TOKEN}"}).text
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}


def test_metrics_are_off_by_default(site):
    refused(httpx.get(f"{site.url}/metrics", headers={"authorization": "Bearer"}), 404)
    assert httpx.get(f"{site.url}/livez").status_code == 200


def test_a_web_process_counts_a_workers_runs_and_the_worker_logs_them(new_site, receiver):
    site = new_site(execute, metrics_token=TOKEN, log_format="json", log_level="info")
    port = free_port()
    site.serve("--web-only")
    api, probe = site.tenant(), f"http://127.0.0.1:{port}"
    refused(httpx.get(f"{site.url}/metrics", headers={"authorization": "Bearer wrong"}), 401)
    flow = api.publish(
        f"call: {{type: http_request, config: {{url: '{receiver.url}/?k=private'}}}}"
    )
    run = flow.start()
    figures = scrape(site)
    assert (figures["headrace_open_runs ready"], figures["headrace_processes"]) == (1, 1)
    assert figures["headrace_queue_age_seconds"] > 0

    worker = site.start("worker", "--health-port", str(port)).wait_for(lambda: is_healthy(probe))
    assert api.ended(run)["status"] == "success"
    site.move_clock(60)
    until(lambda: scrape(site)["headrace_recent_runs success"] == 1)
    figures = scrape(site)
    assert (figures["headrace_open_runs ready"], figures["headrace_processes"]) == (0, 2)
    lines = [json.loads(line) for line in worker.output.splitlines() if line.startswith("{")]
    (line,) = (line for line in lines if line.get("run_id") == run)
    assert (line["level"], line["message"]) == ("info", f"A run of {flow.slug} is success")
    assert "private" not in worker.output

    site.sql("UPDATE signing_key SET sealed = 'x' || sealed")
    assert httpx.get(f"{site.url}/healthz").json() == {"status": "old_key"}
    site.sql("UPDATE signing_key SET sealed = substring(sealed from 2)")

    receiver.hold()
    flow.start()
    receiver.has(2)
    worker.popen.terminate()
    until(lambda: httpx.get(f"{probe}/healthz").status_code == 503)
    assert httpx.get(f"{probe}/livez").status_code == 200
    receiver.released.set()
    assert worker.popen.wait(60) == 0


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_log_holds_no_secret_of_the_settings(form):
    url = "postgresql://user:pa%24%24word@host/db"
    settings = Settings(database_url=url, secret_key="the-secret-key", log_format=form)
    try:
        raise ValueError(f"{url} pa$$word")
    except ValueError:
        record = logging.makeLogRecord({"msg": settings.secret_key, "exc_info": sys.exc_info()})
    record.levelname = "ERROR"
    line = LogFormatter(settings).format(record)
    assert "ValueError: postgresql://user:[secret]@host/db [secret]" in line
    assert "the-secret-key" not in line


@pytest.mark.parametrize("value", ["*", "proxy.example.com", "10.0.0.5/24"])
def test_a_trusted_proxy_is_an_address_or_a_range(value, monkeypatch):
    monkeypatch.setenv("HEADRACE_TRUSTED_PROXIES", value)
    with pytest.raises(Refusal, match=r"HEADRACE_TRUSTED_PROXIES: .* is not an address or a range"):
        read_settings()
