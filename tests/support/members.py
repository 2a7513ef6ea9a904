"""People who sign in, with no browser."""

import re
import secrets

import httpx

from headrace.web.http.request import TENANT_HEADER
from tests.support.api import ok
from tests.support.pages import PASSWORD

PROMPTLY = 20
"""Seconds in which a refusal ends a wait that would take 60, even on a busy machine."""


def address():
    return f"person-{secrets.token_hex(4)}@example.com"


def link_in(mail):
    return re.search(r"http\S+", mail.body("plain"))[0]


class Person(httpx.Client):
    """Addresses start at the root. Calls to the API are for the tenant of `api`."""

    def __init__(self, api, email=None):
        headers = {TENANT_HEADER: api.tenant}
        super().__init__(base_url=api.url, headers=headers, verify=False, timeout=70)
        self.api, self.email = api, email

    @property
    def id(self):
        return next(m["id"] for m in self.api.every("/members") if m["email"] == self.email)

    def accept(self, link):
        assert self.post(link, data={"password": PASSWORD}).status_code == 303
        return self

    def sign_in(self, password=PASSWORD):
        return self.post("/sign-in", data={"email": self.email, "password": password})

    def single_sign_on(self, oidc, subject):
        there = self.get(f"/sso/{self.api.tenant}").headers["location"]
        return self.get(oidc.authorize(there, subject))

    def status(self):
        return self.get("/api/v1/solutions").status_code


def owner_of(api):
    return Person(api, api.owner).accept(api.invite_url)


def invite(api, mailbox, role, solutions=None, email=None):
    """Gives the address and the link."""
    email = email or address()
    count = len(mailbox.to(email)) + 1
    ok(api.post("/invitations", json={"email": email, "role": role, "solutions": solutions or {}}))
    return email, link_in(mailbox.wait_for(email, count))


def new_member(api, mailbox, role, solutions=None, email=None):
    email, link = invite(api, mailbox, role, solutions, email)
    return Person(api, email).accept(link)
