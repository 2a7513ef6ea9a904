"""Follows docs/tutorial.md with its own documents and its own warehouse."""

import threading
from http.server import HTTPServer

import pytest

from tests.support.api import Flow, ok
from tests.support.manual import ROOT, blocks
from tests.support.pages import page_client
from tests.support.replaying import replay

PAGE = ROOT / "docs" / "tutorial.md"
TEXT = PAGE.read_text()
PROSE = " ".join(TEXT.split())


@pytest.fixture
def warehouse(tmp_path):
    """Gives its address. Its folder is `tmp_path`."""
    script = {"__name__": "warehouse"}
    exec(*blocks(PAGE, "python").values(), script)
    script["Path"] = tmp_path.joinpath
    with HTTPServer(("127.0.0.1", 0), script["Warehouse"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_tutorial_goes_as_written(api, warehouse, tmp_path, capsys):
    first, second = (
        text.replace("you@example.com", api.owner) for text in blocks(PAGE, "yaml").values()
    )
    flow = Flow(api, "ship-order")

    def publish(text):
        assert ok(api.put(flow.path, content=text))["problems"] == []
        ok(api.post(f"{flow.path}/publish"))

    def order(number, total):
        body = f'{{"id": {number}, "total": {total}}}'
        assert body in TEXT
        return ok(flow.deliver(body.encode()))["run_id"]

    publish(first)
    ok(api.post(f"{flow.path}/enable"))
    assert api.ended(order(1, 40))["output"] == "Got order 1"

    ok(api.put(f"{api.s}/variables/warehouse_url", json={"value": warehouse}))
    publish(second)
    api.ended(order(2, 70))
    large = api.reaches(order(3, 150), "waiting")["id"]
    assert capsys.readouterr().out == '{"id":2,"total":70}\n'
    (form,) = api.every(f"/runs/{large}/forms")
    with page_client(api) as person:
        answer = person.post(f"runs/{large}/forms/{form['id']}", data={"$button": "approve"})
    assert answer.status_code == 303
    assert api.ended(large)["status"] == "success"
    assert capsys.readouterr().out == '{"id":3,"total":150}\n'

    (tmp_path / "closed").touch()
    failed = api.ended(order(4, 20))
    assert failed["error"]["message"] in PROSE
    (tmp_path / "closed").unlink()
    ok(api.post(f"/runs/{failed['id']}/retry"))
    assert api.ended(failed["id"])["status"] == "success"

    ok(api.put(flow.path, content=second.replace("> 100", "> 50")))
    runs = replay(flow)
    assert [run["verdict"] for run in runs] == ["unknown", "different", "same", "same"]
    assert runs[1]["findings"][0]["message"] in PROSE
