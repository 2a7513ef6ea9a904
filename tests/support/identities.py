"""An Identity, and its end users."""

import re
import secrets
from html import unescape
from urllib.parse import parse_qsl

import httpx

from tests.support.api import ok

APP = "https://app.example.com/signed-in"
CALLER = {"it": {"type": "respond", "config": {"body": "{{ $.run.caller }}"}}}


def tagging(tags):
    return {"type": "set_access_tags", "config": {"tags": tags}}


def address(domain="example.com"):
    return f"user-{secrets.token_hex(4)}@{domain}"


def link_in(mail):
    return re.search(r"http\S+/link/[\w-]+", mail.body("plain"))[0]


def handed(page):
    """What a page hands to the app that a sign-in began at."""
    app, _, fragment = unescape(re.search(r'url=([^"]+)"', page.text)[1]).partition("#")
    assert app == APP
    return dict(parse_qsl(fragment))


class Directory:
    def __init__(self, api, mailbox, slug="staff", **settings):
        self.api, self.mailbox, self.path = api, mailbox, f"{api.s}/identities/{slug}"
        self.url = self.save(**settings)["sign_in_url"]
        self.outside = httpx.Client(verify=False, timeout=30)

    def save(self, **settings):
        return ok(self.api.put(self.path, json={"return_urls": [APP]} | settings))

    def add(self, email=None, **fields):
        wanted = {"email": email or address(), "invite": False} | fields
        return ok(self.api.post(f"{self.path}/members", json=wanted))["member"]

    def members(self, **params):
        return self.api.every(f"{self.path}/members", **params)

    def ask(self, email, **params):
        return self.outside.post(self.url, params=params, data={"email": email})

    def link(self, email, **params):
        before = len(self.mailbox.to(email))
        assert self.ask(email, **params).status_code == 200
        return link_in(self.mailbox.wait_for(email, before + 1))

    def sign_in(self, email):
        """As an app does. Gives the header to call with."""
        token = handed(self.outside.post(self.link(email, return_to=APP)))["token"]
        return {"authorization": f"Bearer {token}"}

    def visit(self, email):
        """A client with the cookie that a browser would get."""
        browser = httpx.Client(verify=False, follow_redirects=True, timeout=30)
        assert browser.post(self.link(email)).status_code == 200
        return browser

    def tags(self, sign_in):
        return ok(self.outside.get(f"{self.url}/me", headers=sign_in))["tags"]


def expose(api, slug, steps=CALLER, trigger="manual", name=None, **definition):
    flow = api.publish(steps, trigger, **({"name": name} if name else {}))
    return ok(api.put(f"{api.s}/endpoints/{slug}", json={"flow": flow.slug} | definition))["url"]


def launchpad(api, slug="desk", **fields):
    return ok(api.put(f"{api.s}/launchpads/{slug}", json=fields))
