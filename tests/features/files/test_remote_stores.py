"""Files in emails, forms, ViewPorts and paging."""

import os

import httpx

from tests.support.api import ok, refused
from tests.support.files import Store
from tests.support.waiting import until

FIELDS = [{"name": "doc", "type": "file", "required": True}]


def test_files_are_attached_to_an_email_up_to_its_limits(api, store, mailbox):
    contents = {"Größe.csv": b"a,b\r\n", "b.eml": os.urandom(3000)}
    files = [store.put(f"out/{name}", content) for name, content in contents.items()]
    config = {"to": "a@example.com", "subject": "S", "attachments": "{{ $.trigger.files }}"}
    flow = api.publish({"mail": {"type": "send_email", "config": config | {"markdown": "Hi"}}})
    large = store.put("large", bytes(6_000_000))
    for given, expected in [
        ([large, large], "too_large"),
        (files[:1] * 11, "invalid_input"),
        (files[0] | {"path": "large"}, "boundary"),
    ]:
        assert flow.run({"files": given})["error"]["code"] == expected
    assert flow.run({"files": files})["status"] == "success"
    (mail,) = mailbox.received
    parts = mail.message.iter_attachments()
    assert {part.get_filename(): part.get_payload(decode=True) for part in parts} == contents


def test_a_viewport_offers_its_file_to_whoever_has_the_address(api, store):
    steps = """
    show: {type: viewport, config: {title: Report, file: "{{ $.trigger }}"}, next: out}
    out: {type: respond, config: {body: "{{ $.show.url }}"}}
    """
    url = api.run(steps, store.put("out/report.html", "<b>5</b>") | {"name": "other"})["output"]
    assert "report.html" in httpx.get(url).text
    download = httpx.get(f"{url}/file")
    assert download.text == "<b>5</b>"
    assert download.headers["content-disposition"].startswith("attachment")


def test_a_form_step_takes_a_file(api, mailbox):
    config = {"title": "Send it", "to": "a@example.com", "fields": FIELDS}
    flow = api.publish(
        {
            "ask": {"type": "form", "config": config, "next": "read"},
            "read": {"type": "read_file", "config": {"file": "{{ $.ask.values.doc }}"}},
        },
        settings={"log": {"file_data": True}},
    )
    run_id = flow.start()
    link = until(lambda: mailbox.received)[0].link
    assert "multipart/form-data" in httpx.get(link).text
    assert "Choose a file" in httpx.post(link, data={"doc": "a.txt"}).text
    assert httpx.post(link, files={"doc": ("../../a.txt", b"sent")}).status_code == 200
    assert api.steps(api.ended(run_id))["read"]["output"] == {"content": "sent"}
    assert [path.partition("/")[2] for path in Store(api, "uploads").paths()] == ["a.txt"]


def test_a_standing_form_that_is_sent_twice_keeps_one_file_and_starts_one_run(api):
    trigger = {"type": "form", "config": {"title": "Apply", "fields": FIELDS}}
    flow = api.publish({"out": {"type": "respond"}}, trigger)
    url = ok(api.get(f"{flow.path}/form"))["url"]
    for _ in range(2):
        sent = httpx.post(url, data={"$visit": "one"}, files={"doc": ("a.pdf", b"%PDF")})
        assert sent.status_code == 200
    assert len(flow.runs()) == len(Store(api, "uploads").paths()) == 1


def test_pages_go_into_a_file_whole_or_not_at_all(api, store, receiver):
    def steps(slug):
        to = {"store": slug, "path": "{{ $.trigger.name }}.csv"}
        config = {"url": receiver.url, "paginate": {"type": "page", "to_file": to}}
        return {"all": {"type": "http_request", "config": config}}

    refused(api.post(f"{api.draft(steps('other')).path}/publish"), 422)
    flow = api.publish(steps("files"))
    receiver.script((200, [{"a": 1}]), (502, {}))
    assert flow.run({"name": "rows"})["error"]["code"] == "http_status"
    assert store.paths() == []
    receiver.script((200, [{"a": 1}]), (200, [{"a": 2, "b": "=x"}]), (200, []))
    assert api.steps(flow.run({"name": "rows"}))["all"]["output"]["body"]["path"] == "rows.csv"
    assert store.get("rows.csv") == b"a,b\r\n1,\r\n2,'=x\r\n"


def test_a_public_form_cannot_fill_the_disk(site, api):
    store, name = Store(api, "uploads"), f"{api.tenant}.bin"
    store.put(f"earlier/{name}", b"")
    (earlier,) = site.folder.glob(f"files/**/{name}")
    os.truncate(earlier, 5 * 1024**3 - 5)
    trigger = {"type": "form", "config": {"title": "Apply", "fields": FIELDS}}
    flow = api.publish({"out": {"type": "respond"}}, trigger)
    url = ok(api.get(f"{flow.path}/form"))["url"]
    first, second = (httpx.post(url, files={"doc": ("a.pdf", b"%PDF")}) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 413) and "5 GB" in second.text
    assert (len(flow.runs()), len(store.paths())) == (1, 2)
