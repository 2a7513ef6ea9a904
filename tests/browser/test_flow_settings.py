from playwright.sync_api import expect

from headrace.engine.flows.settings import Settings
from tests.support.api import ok


def test_every_setting_can_be_edited(page, api, axe):
    flow = api.publish({"a": {"type": "respond"}})
    page.goto(f"flows/{flow.slug}/settings")

    def field(*keys):
        return page.locator(" ".join(f"[data-key={key}]" for key in keys))

    def write(text, *keys):
        field(*keys).get_by_role("textbox").first.fill(text)

    field("priority").get_by_role("combobox").select_option("High")
    write("2", "max_concurrent")
    field("run_type", "mode").get_by_role("combobox").select_option("Debounce")
    write("$.trigger.id", "run_type", "key")
    write("1", "run_type", "wait")
    write("2", "run_type", "max_wait")
    switches = ("remove_failed_payloads", "repeat_until_stopped", "continue_after_cancelled")
    for keys in (*zip(switches), ["use_queued_time"], ["production"], ["log", "http"]):
        field(*keys).locator("input, [role=switch]").click()
    page.get_by_role("button", name="Set up Auto retry").click()
    write("4", "auto_retry", "retries")
    write("Order {{ $.trigger.id }}", "run_title")
    field("notify_on").get_by_label("Duplicate").uncheck()
    field("save_on").get_by_label("Success", exact=True).uncheck()
    for key, text in {"groups": "finance", "emails": "on-call@example.com"}.items():
        field("notify", key).get_by_role("button", name="Add item").click()
        write(text, "notify", key)
    write("2", "expect_success_every")
    field("expect_success_every").get_by_role("combobox").select_option("h")
    axe(page)
    page.get_by_role("button", name="Save").click()
    expect(field("notify", "groups")).to_contain_text("no notification group 'finance'")
    ok(api.put(f"{api.s}/notification-groups/finance", json={"recipients": ["a@example.com"]}))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The draft differs from version 1")).to_be_visible()

    saved = ok(api.get(flow.path))["settings"]
    assert saved.keys() == Settings.model_fields.keys()
    assert saved == dict.fromkeys((*switches, "production"), True) | {
        "priority": "high",
        "max_concurrent": 2,
        "run_type": {"mode": "debounce", "key": "$.trigger.id", "wait": "1s", "max_wait": "2s"},
        "use_queued_time": False,
        "auto_retry": {"retries": 4},
        "run_title": "Order {{ $.trigger.id }}",
        "notify_on": ["warning", "partial_success", "business_issue", "error"],
        "notify": {"groups": ["finance"], "emails": ["on-call@example.com"]},
        "expect_success_every": "2h",
        "save_on": [
            "warning",
            "partial_success",
            "duplicate",
            "business_issue",
            "cancelled",
            "error",
        ],
        "log": {"http": False},
    }


def test_a_runs_page_says_that_its_trail_was_not_kept(page, api):
    run = api.run({"a": {"type": "respond"}}, settings={"save_on": ["error"]})
    page.goto(f"runs/{run['id']}")
    expect(page.locator("#left-out")).to_contain_text("The trail was not kept")
    expect(page.locator("#row-a")).to_contain_text("Its input and output are not shown.")
