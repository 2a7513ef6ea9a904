"""What a run's page says of earlier attempts and decisions."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.receiver import DROP


def test_a_payment_sent_twice_shows_both_sends_and_who_decided(page, api, receiver, axe):
    receiver.script(DROP, (200, {"id": "ch_2"}), DROP)
    config = {"method": "POST", "url": receiver.url, "body": {"amount": 40}}
    pay = {"type": "http_request", "config": config}
    run = api.run({"pay": pay | {"next": "ship"}, "ship": pay})
    for resolution in ("resend", "happened"):
        ok(api.post(f"/runs/{run['id']}/resolve", json={"resolution": resolution}))
        api.ended(run["id"])
    page.goto(f"runs/{run['id']}?step=pay")
    pay, ship = page.locator("#step-pay"), page.locator("#step-ship")
    expect(pay).to_contain_text("Sent twice")
    expect(pay).to_contain_text("chose to send it again")
    expect(ship).to_contain_text("Marked as happened")
    pay.get_by_text("Sent, no answer").click()
    expect(pay.locator(".tries")).to_contain_text("amount")
    axe(page)
    ship.locator("summary").click()
    expect(ship).to_contain_text("said that it happened")
