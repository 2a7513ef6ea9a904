from playwright.sync_api import expect

from tests.support.api import Flow, ok
from tests.support.connections import connect
from tests.support.files import Store
from tests.support.waiting import until


def chosen(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content}


def test_a_store_is_made_filled_browsed_and_emptied(page, api, axe):
    page.goto("file-stores")
    page.get_by_role("button", name="New File Store").first.click()
    page.get_by_label("Name", exact=True).fill("files")
    axe(page)
    page.get_by_role("button", name="Create File Store").click()
    expect(page.get_by_text("No files here")).to_be_visible()
    store, name = Store(api), "<b> 100% #1.txt"
    store.put("in/deep/a.csv", "a\n")
    page.locator("#chosen").set_input_files([chosen(name, b"one"), chosen("b.txt", b"b")])
    expect(page.get_by_role("link", name="b.txt")).to_be_visible()
    page.locator("#chosen").set_input_files([chosen(name, b"two")])
    page.get_by_role("button", name="Replace").click()
    until(lambda: page.title() and store.get(name) == b"two")
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    assert download.value.path().read_bytes() == b"two"
    page.reload()
    axe(page)
    page.get_by_role("link", name="in", exact=True).click()
    page.get_by_role("link", name="deep").click()
    page.get_by_role("button", name="Delete a.csv").click()
    page.locator("#confirm").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No files here")).to_be_visible()
    assert store.paths() == [name, "b.txt"]
    page.goto("file-stores")
    axe(page)


def test_the_run_dialog_takes_a_file(page, api):
    trigger = {"type": "manual", "config": {"inputs": [{"name": "doc", "type": "file"}]}}
    steps = """
    read: {type: read_file, config: {file: "{{ $.trigger.doc }}"}, next: out}
    out: {type: respond, config: {body: "{{ $.read.content }}"}}
    """
    flow = api.publish(steps, trigger)
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("button", name="Run", exact=True).first.click()
    page.locator("#input-doc").set_input_files(chosen("a.txt", b"sent"))
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url("**/runs/*")
    assert api.ended(flow.runs()[0]["id"])["output"] == "sent"


def test_the_supplier_template_posts_the_orders_of_a_dropped_file(page, api, receiver, axe):
    connect(api, receiver.url, slug="purchasing", rate_limit={"calls": 2, "per": "500ms"})
    receiver.script((429, {}, {"retry-after": 1}), (201, {}))
    page.goto("templates")
    page.locator("[hx-post$=supplier-orders], [action$=supplier-orders] button").first.click()
    page.wait_for_url("**/flows/supplier-orders*")
    flow = Flow(api, "supplier-orders")
    ok(api.post(f"{flow.path}/publish"))
    ok(api.post(f"{flow.path}/enable"))
    page.goto("flows/supplier-orders")
    page.get_by_role("link", name="supplier", exact=True).click()
    rows = "A;tea;2;0.10\r\nB;cup;1;5\r\nA ;jam;1;0.10\r\nC;pot;some;9\r\nD;urn;1;70\r\n"
    rows += ";lid;1;2\r\n"
    content = f"\ufefforder;sku;quantity;price\r\n{rows}".encode()
    page.locator("#chosen").set_input_files(chosen("monday.csv", content))
    expect(page.get_by_role("link", name="monday.csv")).to_be_visible()
    run = api.ended(until(flow.runs)[0]["id"])
    assert (run["status"], run["output"]) == ("partial_success", {"posted": 3, "set_aside": 2})
    assert len(receiver.requests) == 4
    totals = {request.json["number"]: request.json["total"] for request in receiver.requests[1:]}
    assert totals == {"A": 0.3, "B": 5, "D": 70}
    until(lambda: Store(api, "supplier").paths() == ["done/monday.csv"])
