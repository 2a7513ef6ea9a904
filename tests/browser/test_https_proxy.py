"""Chromium reaches Headrace through the shipped nginx configuration, over HTTPS."""

import trustme
from playwright.sync_api import expect

from tests.support.identities import Directory, expose, launchpad, link_in
from tests.support.pages import join
from tests.support.programs import nginx
from tests.support.servers import free_port


def test_cookies_forms_and_live_pages_work_behind_the_proxy(new_site, new_page, mailbox, receiver):
    port = free_port()
    public = f"https://127.0.0.1:{port}"
    site = new_site(base_url=public, trusted_proxies="127.0.0.1", smtp_url=mailbox.url)
    site.serve()
    api, page = site.tenant(), new_page(ignore_https_errors=True)
    home = f"{public}/t/{api.tenant}/s/main"
    with nginx(port, site.url, trustme.CA().issue_cert("127.0.0.1")):
        join(page, api.invite_url)
        assert page.url.startswith(home)

        receiver.hold()
        flow = api.publish({"call": {"type": "http_request", "config": {"url": receiver.url}}})
        page.goto(f"{home}/runs/{flow.start()}")
        expect(page.locator("#run-status")).to_have_text("Running")
        receiver.released.set()
        expect(page.locator("#run-status")).to_have_text("Success")

        staff = Directory(api, mailbox)
        expose(api, "pay", name="Pay a bill", identity="staff")
        email = staff.add()["email"]
        page.goto(launchpad(api, identity="staff", endpoints=["pay"])["page_url"])
        page.get_by_label("Email").fill(email)
        page.get_by_role("button").click()
        page.goto(link_in(mailbox.wait_for(email)))
        page.get_by_role("button").click()
        expect(page.get_by_role("listitem")).to_have_text(["Pay a bill"])

        cookies = page.context.cookies()
        assert {(cookie["secure"], cookie["sameSite"]) for cookie in cookies} == {(True, "Lax")}
        sign_ins = {cookie["name"] for cookie in cookies if cookie["httpOnly"]}
        assert sign_ins >= {"headrace_sign_in", "headrace_id_staff"}

        other_site = {"origin": "https://other.example", "sec-fetch-site": "cross-site"}
        assert page.request.post(f"{public}/sign-out", headers=other_site).status == 403
        assert page.request.get(f"{public}/metrics").status == 404
        assert page.request.post(f"{public}/sign-out", headers={"origin": public}).ok
        page.goto(f"{home}/flows")
        assert page.url.startswith(f"{public}/sign-in")
        page.close()
