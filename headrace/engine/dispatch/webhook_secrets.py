"""Shows and changes the address and signing secret of a flow's webhook."""

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.dispatch.signatures import standard_key
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.drafts import new_address, new_hook_secret
from headrace.engine.flows.publishing import changing
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.tenants.scope import Scope


def webhook_url(scope: Scope, address: str) -> str:
    return f"{scope.platform.base_url}/hooks/{address}"


def webhook_of(scope: Scope, flow: Flow) -> dict[str, str]:
    url = webhook_url(scope, flow.hook_address)
    return {"url": url, "secret": scope.platform.cipher.open(flow.hook_secret)}


async def rotate_webhook(scope: Scope, slug: str) -> Flow:
    """A new secret. Where calls are not signed the address is the secret, so that is new too."""
    async with changing(scope, slug) as (tx, flow):
        flow.hook_secret = new_hook_secret(scope)
        live = await tx.orm.get(FlowVersion, flow.deployed_id) if flow.deployed_id else None
        if _scheme_in(live.document if live else flow.draft) == "none":
            flow.hook_address = new_address()
    return flow


def _scheme_in(document: bytes) -> Json:
    return parse_leniently(data.decode(document))[0].trigger.config.get("scheme")


async def set_webhook_secret(scope: Scope, slug: str, secret: str) -> None:
    """The secret that a sender such as Stripe has chosen."""
    secret = secret.strip()
    if not (8 <= len(secret) <= 1000 and secret.isprintable()):
        raise Invalid("A signing secret is one line of 8 to 1,000 characters.", "invalid_secret")
    async with changing(scope, slug) as (_, flow):
        if _scheme_in(flow.draft) == "standard" and not standard_key(secret.encode()):
            raise Invalid("A Standard Webhooks secret is 'whsec_' and base64.", "invalid_secret")
        flow.hook_secret = scope.platform.cipher.seal(secret)
