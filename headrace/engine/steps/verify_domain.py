from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.fields import Config
from headrace.engine.identities.fields import Domain, IdentitySlug
from headrace.engine.identities.shapes import Claim
from headrace.engine.outcomes import StepError
from headrace.tenants.network.guard import NetworkError


class VerifyDomain(Config):
    identity: IdentitySlug
    """An Identity of this Solution. Once the domain is verified, anyone there can join it."""
    domain: Domain
    """Such as `example.com`."""


@step(
    group="Identities",
    also="dns txt",
    icon="badge-check",
    output=Claim,
    example={"identity": "customers", "domain": "example.com"},
    timeout_ms=30_000,
)
async def verify_domain(config: VerifyDomain, run: StepContext) -> Claim:
    """Look for the TXT record that shows who controls a domain. `record` says what its owner must
    publish, and is the same each time."""
    from headrace.engine.identities import domains
    from headrace.engine.identities.tables import Identity

    identity = await run.load(Identity, config.identity)
    claim = await domains.add_domain(run.platform.db.pool, identity, config.domain)
    try:
        return await domains.verify(run.platform, identity, claim)
    except NetworkError as fault:
        raise StepError(fault.code, fault.message, claim, retry=True) from None
