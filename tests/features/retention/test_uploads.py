"""How long an upload, and the file of a ViewPort, are kept."""

import httpx

from headrace.features.files.copies import delete_expired_copies
from headrace.features.files.disk import FilesFolder
from headrace.features.retention.hooks import prune_old_runs, prune_uploads
from tests.support.api import ok, refused
from tests.support.calls import respond
from tests.support.event_loop import on_shared_loop
from tests.support.files import Store
from tests.support.harness import running_engine
from tests.support.pages import page_client
from tests.support.waiting import until

DAY = 86400


def upload(flow, name):
    """Gives the id of the run that a delivery with this file starts."""
    made = httpx.Request("POST", flow.api.url, files={"scan": (name, name.encode())})
    return ok(flow.deliver(made.read(), {"content-type": made.headers["content-type"]}))["run_id"]


def test_an_upload_goes_with_the_last_run_that_holds_it(new_site):
    site = new_site()
    site.serve()
    api = site.tenant()
    quick = api.publish({"say": respond(1)}, "webhook")
    api.ended(upload(quick, "ended.txt"))
    repeated = api.ended(upload(quick, "rerun.txt"))
    pause = {"type": "delay", "config": {"duration": "300d"}}
    api.reaches(upload(api.publish({"pause": pause}, "webhook"), "waiting.txt"), "waiting")
    asks = {"title": "Scan", "to": [api.owner], "fields": [{"name": "scan", "type": "file"}]}
    answered = api.publish(
        {"ask": {"type": "form", "config": asks, "next": "pause"}, "pause": pause}
    )
    run = api.reaches(answered.start(), "waiting")
    (form,) = site.sql("SELECT id FROM forms")
    with page_client(api) as person:
        sent = person.post(
            f"runs/{run['id']}/forms/{form['id']}", files={"scan": ("answer.txt", b"a")}
        )
        assert sent.status_code == 303, sent.text
    store = Store(api, "uploads")
    store.put("own/notes.txt", b"Not an upload")

    def left_after(days):
        site.move_clock(days * DAY)
        with running_engine(site) as engine:
            on_shared_loop(prune_old_runs(engine))
            on_shared_loop(prune_uploads(engine))
        return {path.rpartition("/")[2].removesuffix(".txt") for path in store.paths()}

    assert left_after(20) == {"ended", "rerun", "waiting", "answer", "notes"}
    until(lambda: quick.run()["ended_at"][:10] != repeated["ended_at"][:10])  # It sees the time.
    api.ended(ok(api.post(f"/runs/{repeated['id']}/rerun"))["id"])
    assert left_after(20) == {"rerun", "waiting", "answer", "notes"}
    assert left_after(20) == {"waiting", "answer", "notes"}


def test_the_store_is_held_by_a_waiting_runs_upload_and_by_a_file_field(api):
    flow = api.publish({"pause": {"type": "delay", "config": {"duration": "2h"}}}, "webhook")
    api.reaches(upload(flow, "scan.txt"), "waiting")
    path = f"{api.s}/file-stores/uploads"
    assert "1 open or retryable run(s) with uploads" in refused(api.delete(path), 409, "in_use")
    ok(api.delete(path, params={"force": "true"}))

    inputs = {"type": "manual", "config": {"inputs": [{"name": "scan", "type": "file"}]}}
    takes = api.publish({"say": respond(1)}, inputs)
    used_by = ok(api.put(path, json={}))["used_by"]
    assert {"kind": "flow", "slug": takes.slug, "note": "takes uploads"} in used_by


def test_a_viewports_download_lasts_as_long_as_its_link(site, api):
    store = Store(api)
    first = store.put("report.csv", b"id\n1\n")
    show = {"type": "viewport", "config": {"title": "Report", "file": "{{ $.trigger }}"}}
    link = api.run({"show": show | {"next": "say"}, "say": respond("{{ $.show.url }}")}, first)
    store.put("report.csv", b"id\n2\n")
    assert httpx.get(f"{link['output']}/file").content == b"id\n1\n"
    ok(api.delete(store.at("report.csv")))
    download = httpx.get(f"{link['output']}/file")
    assert download.content == b"id\n1\n"
    assert "report.csv" in download.headers["content-disposition"]


def test_a_copy_is_deleted_once_it_has_expired(harness):
    platform = harness.engine.platform
    folder = platform.service(FilesFolder).path / "tenant" / "solution" / "copies"
    folder.mkdir(parents=True)
    old, new = (folder / f"{platform.clock.after(days=days):.0f}-a" for days in (-1, 1))
    old.touch(), new.touch()
    delete_expired_copies(platform)
    assert list(folder.iterdir()) == [new]
