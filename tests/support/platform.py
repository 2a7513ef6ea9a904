"""A platform admin, signed in with no browser."""

from contextlib import contextmanager

import httpx

from headrace.web.http.request import TENANT_HEADER
from tests.support.api import ok
from tests.support.pages import PASSWORD


def promote(site, api):
    """The tenant's owner, who has joined, becomes a platform admin."""
    site.sql("UPDATE users SET platform_admin = true WHERE email = $1", api.owner)


@contextmanager
def platform_admin(site):
    """Addresses are within the API."""
    with site.tenant("Hosts") as own:
        headers = {TENANT_HEADER: own.tenant}
        with httpx.Client(base_url=f"{site.url}/api/v1", headers=headers, timeout=70) as person:
            person.post(own.invite_url, data={"password": PASSWORD})
            promote(site, own)
            yield person


def set_quotas(admin, api, **quotas):
    return ok(admin.put(f"/platform/tenants/{api.tenant}/quotas", json=quotas))
