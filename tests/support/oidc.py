"""A real OpenID Connect provider on loopback: oidc-provider-mock, from `.venv-oidc`."""

import os
import secrets
import subprocess

import httpx

from tests.support.paths import ROOT
from tests.support.servers import free_port
from tests.support.waiting import until

_ENVIRONMENT = dict(os.environ)
"""As it was before any fixture: installing needs the machine's certificate authorities."""
_SERVE = """
import sys, jinja2, oidc_provider_mock, werkzeug.serving
app = oidc_provider_mock.app(require_nonce=True)
# Its own frame loads a stylesheet from another host.
frame = '<link rel="icon" href="data:,">{% block content %}{% endblock %}'
app.jinja_loader = jinja2.ChoiceLoader([jinja2.DictLoader({"_base.html": frame}), app.jinja_loader])
werkzeug.serving.run_simple("127.0.0.1", int(sys.argv[1]), app, threaded=True)
"""


class OidcProvider:
    """The fixture `oidc`. It accepts any client id, secret and redirect address."""

    def __init__(self):
        install = ["make", "--silent", ".venv-oidc/installed"]
        subprocess.run(install, cwd=ROOT, env=_ENVIRONMENT, check=True)
        port = free_port()
        self.issuer = f"http://127.0.0.1:{port}"
        self.settings = {"issuer": self.issuer, "client_id": "headrace", "client_secret": "hush-1"}
        self._client = httpx.Client(base_url=self.issuer, verify=False)
        self._process = subprocess.Popen(
            [ROOT / ".venv-oidc/bin/python", "-c", _SERVE, str(port)],
            env=os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(self._is_up, 90)

    def _is_up(self):
        assert self._process.poll() is None, "oidc-provider-mock has stopped."
        try:
            return self._client.get("/jwks").is_success
        except httpx.TransportError:
            return False

    def person(self, email, **claims):
        """Gives the subject of a new person, whose address is verified unless `claims` deny it."""
        subject, claims = secrets.token_hex(6), {"email": email, "email_verified": True} | claims
        self._client.put(f"/users/{subject}", json=claims).raise_for_status()
        return subject

    def authorize(self, url, subject):
        """With no browser. Takes the address that the app redirected to; gives the way back."""
        return self._client.post(url, data={"sub": subject}).headers["location"]

    def sign_in(self, page, subject):
        """On the provider's form."""
        page.locator("input[name=sub]").fill(subject)
        page.get_by_role("button", name="Authorize").click()

    def close(self):
        self._client.close()
        self._process.terminate()
        self._process.wait(30)
