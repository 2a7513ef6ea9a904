"""Forms as people use them: with two tabs, a double click and a lost network."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.crawling import crawl
from tests.support.editables import one_of_each
from tests.support.forms import MANAGER, asking, outsider, parked
from tests.support.identities import CALLER, Directory, address, expose, launchpad
from tests.support.members import invite, link_in
from tests.support.pages import PASSWORD, confirm, sign_in

WARNS = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
TRY_EVERY_FORM = """async (known) => {
  const warns = () => !dispatchEvent(new Event("beforeunload", { cancelable: true }));
  const next = (type, on = document) =>
    new Promise((done) => on.addEventListener(type, done, { once: true }));
  const TYPED = "input:is([type=text], [type=password], [type=number], :not([type])), textarea";
  const results = {};
  for (const form of document.querySelectorAll("form[method=post], form[hx-post]")) {
    const name = form.getAttribute("hx-post") ?? form.getAttribute("action") ?? location.pathname;
    if (known.includes(name) || form.matches(".menu *")) continue;
    const [dialog, faults] = [form.closest("dialog"), (results[name] = [])];
    dialog?.showModal();
    const field = [...form.querySelectorAll(TYPED)].find(
      (each) => each.checkVisibility() && !each.matches("[readonly], .CodeMirror *")
        && !/username|email|current-password|one-time-code/.test(each.autocomplete));
    const before = field?.value;
    const type = (text) => {
      field.value = text;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    };
    if (field) type("7");
    if (field && !warns()) faults.push("does not warn");

    let sent = 0;
    window.fetch = async () => (sent++, Promise.reject(new TypeError("No network")));
    form.noValidate = true;
    const finished = next("htmx:finally:request");
    form.requestSubmit();
    form.requestSubmit();
    await finished;
    await new Promise(setTimeout);
    if (sent !== 1) faults.push(`was sent ${sent} times`);
    if (!form.innerText.includes("cannot be reached")) faults.push("says nothing");
    if (field && !(field.isConnected && field.value === "7")) faults.push("loses what was typed");
    if (dialog) {
      dialog.close();
      await next("close", dialog);
      const notice = form.querySelector("[data-refusal]:not([hidden])");
      if (field?.value !== before || notice) faults.push("is not reset");
    } else if (field) type(before);
    if (!document.querySelector("config-form") && warns()) faults.push("still warns");
  }
  return results;
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send_again_after_a_lost_answer(page, button):
    page.route("**/*", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, button)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, button)


def forgive(faults, *words):
    faults[:] = [each for each in faults if not any(word in each for word in words)]


@pytest.mark.slow
def test_every_form_is_sent_once_warns_and_outlasts_a_lost_network(
    site, api, mailbox, oidc, new_page, faults
):
    owner, _ = one_of_each(site, api, mailbox, oidc)
    page, results = new_page(base_url=site.url), {}
    page.context.add_cookies(
        [{"name": name, "value": value, "url": site.url} for name, value in owner.cookies.items()]
    )
    for found in crawl(owner, f"/t/{api.tenant}/s/main"):
        if {form.action for form in found.forms} - {"/sign-out", *results}:
            page.goto(found.url)
            results |= page.evaluate(TRY_EVERY_FORM, [*results])
    forgive(faults, "No network")
    assert len(results) > 40
    assert {name: wrong for name, wrong in results.items() if wrong} == {}


def test_so_is_every_form_for_visitors(page, api, mailbox, faults):
    fields = [{"name": "note"}]
    parked(api, asking(fields=fields))
    staff, email = Directory(api, mailbox), address()
    staff.add(email)
    expose(api, "leave", trigger={"type": "manual", "config": {"inputs": fields}}, identity="staff")
    launchpad(api, identity="staff", endpoints=["leave"])
    desk = f"/go/{api.tenant}/main/apps/desk"
    outsider.post(f"{api.url}/reset", data={"email": api.owner})
    asks = {"type": "form", "config": {"title": "Join us", "fields": fields}}
    page.goto(f"flows/{api.publish(CALLER, asks).slug}")
    pages = [
        re.search(r"/forms/[\w-]{20,}", page.content())[0],
        *("/sign-in", "/sso", "/reset", link_in(mailbox.wait_for(api.owner))),
        invite(api, mailbox, "viewer")[1],
        link_in(mailbox.wait_for(MANAGER)),
        staff.url,
        staff.link(email),
    ]
    page.context.clear_cookies()
    with closing(staff.visit(email)) as end_user:
        signed_in = [{"name": k, "value": v, "url": api.url} for k, v in end_user.cookies.items()]
    for url in [*pages, desk, f"{desk}/start/leave"]:
        if url == desk:
            page.context.add_cookies(signed_in)
        page.goto(url)
        results = page.evaluate(TRY_EVERY_FORM, [])
        assert results and not any(results.values()), (url, results)
    forgive(faults, "No network")


def test_a_tab_that_was_opened_earlier_undoes_nothing(page, api, axe):
    path = f"{api.s}/variables/limit"
    ok(api.put(path, json={"type": "number", "value": 1}))
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("variables/limit")
    other.get_by_label("Value").fill("2")
    press(other, "Save")
    expect(other.get_by_role("status")).to_have_text("Saved.")

    page.get_by_label("Description").fill("In euros")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("was changed after you loaded it")
    expect(page.get_by_label("Description")).to_have_value("In euros")
    assert ok(api.get(path))["value"] == 2 and page.evaluate(WARNS)
    axe(page)
    press(page, "replace it with yours")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert ok(api.get(path))["description"] == "In euros"

    press(other, "Delete limit")
    confirm(other, "Delete")
    expect(other.locator("#toasts")).to_contain_text("was changed after you loaded it. Reload")

    page.goto("variables/limit")
    ok(api.delete(path))
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("was deleted after you loaded it")
    assert api.get(path).status_code == 404


def test_a_form_outlasts_being_signed_out(page, api):
    page.goto("settings")
    page.get_by_label("Name", exact=True).fill("Billing")
    cookies = page.context.cookies()
    page.context.clear_cookies()
    press(page, "Save")
    expect(page.get_by_role("link", name="Sign in again in a new tab")).to_be_visible()
    page.context.add_cookies(cookies)
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert ok(api.get(api.s))["name"] == "Billing"


def test_a_form_whose_answer_was_lost_is_not_acted_on_twice(page, api, faults):
    page.goto("settings")
    page.get_by_label("Name", exact=True).fill("Billing")
    send_again_after_a_lost_answer(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")

    page.goto("settings/tokens")
    page.get_by_role("button", name="New token").click()
    page.get_by_role("dialog").get_by_label("Name").fill("ci")
    send_again_after_a_lost_answer(page, "Create token")
    expect(page.get_by_role("alert")).to_contain_text("This was done the first time")
    assert [each["name"] for each in api.every("/tokens")].count("ci") == 1
    forgive(faults, "ERR_FAILED", "Failed to fetch")


def test_a_double_click_joins_once(page, api, mailbox):
    _, link = invite(api, mailbox, "viewer")
    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Join").dblclick()
    page.wait_for_url("**/t/*/s/**")


def test_a_link_whose_answer_was_lost_is_not_called_used(page, api, mailbox, faults):
    email, invitation = invite(api, mailbox, "viewer")
    outsider.post(f"{api.url}/reset", data={"email": api.owner})
    reset = link_in(mailbox.wait_for(api.owner))
    for link, button, who in ((invitation, "Join", email), (reset, "Set password", api.owner)):
        page.goto(link)
        page.locator("[type=password]").fill(f"{PASSWORD} too")
        send_again_after_a_lost_answer(page, button)
        expect(page.get_by_role("status")).to_contain_text("That worked")
        sign_in(page, who, f"{PASSWORD} too")
        page.wait_for_url("**/t/*/s/**")
    forgive(faults, "ERR_FAILED", "Failed to fetch")


def test_an_outsiders_answer_outlasts_mistakes_and_a_lost_network(page, api, mailbox, faults):
    fields = [
        {"name": "form", "min": 3},
        {"name": "receipt", "type": "file"},
        {"name": "photo", "type": "file"},
    ]
    steps = asking({"approve": "answer"}, fields=fields, buttons=["approve", "reject"])
    run_id = parked(api, steps)
    page.goto(link := link_in(mailbox.wait_for(MANAGER)))

    def choose(label, size):
        file = {"name": "scan.txt", "mimeType": "text/plain", "buffer": b"x" * size}
        page.get_by_label(label).set_input_files(file)

    expect(page.get_by_text("10 MB")).to_have_text("The files in this form may have 10 MB in all.")
    page.get_by_label("Form").fill("ab")
    for label in ("Receipt", "Photo"):
        choose(label, 6 * 1024**2)
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_have_text(
        ["Together the files are 12.0 MB. The limit is 10 MB."] * 2
    )
    choose("Receipt", 4)
    choose("Photo", 5)
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_have_text("Use at least 3 characters.")
    expect(page.get_by_label("Form")).to_be_focused()

    page.get_by_label("Form").fill("abc")
    page.context.set_offline(True)
    try:
        press(page, "Approve")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    finally:
        page.context.set_offline(False)
    assert page.evaluate(WARNS)
    page.evaluate("document.querySelectorAll('.answers button').forEach((each) => each.click())")
    expect(page.locator(".outcome-note")).to_contain_text("Approve")
    assert not page.evaluate(WARNS)
    values = api.ended(run_id)["output"]["values"]
    assert (values["form"], values["receipt"]["size"], values["photo"]["size"]) == ("abc", 4, 5)
    page.goto(link)
    expect(page.get_by_text("Your answer was Approve.")).to_be_visible()
    forgive(faults, "ERR_INTERNET_DISCONNECTED", "Failed to fetch")


def test_a_refused_filter_stays_on_its_page(page, api):
    page.goto("usage")
    page.get_by_label("From").fill("2099-01-01")
    press(page, "Show")
    expect(page.get_by_role("alert")).to_contain_text("Choose the first day or a later one")
    expect(page.get_by_label("From")).to_have_value("2099-01-01")

    ok(api.put(f"{api.s}/file-stores/drop", json={}))
    ok(api.put(f"{api.s}/file-stores/drop/files/a.txt", content=b"a"))
    page.goto("file-stores/drop")
    ok(api.delete(f"{api.s}/file-stores/drop/files/a.txt"))
    page.get_by_role("link", name="a.txt").click()
    expect(page.locator("#toasts .tone-danger")).to_have_text("a.txt has been moved or deleted.")
    press(page, "New folder")
    page.get_by_label("Path").fill("/incoming")
    press(page, "Open folder")
    expect(page.get_by_label("Path")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Path").fill("incoming")
    press(page, "Open folder")
    page.wait_for_url("**?folder=incoming")


def test_an_agent_is_published_once_and_only_without_problems(page, api, site):
    models = {"kind": "ai", "url": site.url, "api_key": "a-test-key"}
    ok(api.put(f"{api.s}/connections/models", json=models))
    ok(api.put(f"{api.s}/agents/help", json={"name": "Help", "connection": "models"}))
    page.goto("agents/help")
    press(page, "Publish")
    expect(page.locator("#toasts .tone-danger")).to_contain_text("Not published")
    page.locator("[data-key=model]").get_by_role("textbox").fill("small")
    assert page.evaluate(WARNS)
    for outcome in ("Published version 1.", "Nothing has changed since version 1."):
        press(page, "Publish")
        expect(page.locator("#toasts .tone-ok")).to_have_text(outcome)
    ok(api.post(f"{api.s}/agents/help/publish"), 201)
    assert len(api.every(f"{api.s}/agents/help/versions")) == 1

    page.locator("[data-key=model]").get_by_role("textbox").fill("")
    page.get_by_label("Task").fill("Say hello")
    press(page, "Save and try")
    expect(page.locator("#tried")).to_contain_text("Name a model")
    press(page, "Delete help")  # What this page saved is no conflict.
    confirm(page, "Delete")
    expect(page.get_by_role("status")).to_have_text("Deleted.")
