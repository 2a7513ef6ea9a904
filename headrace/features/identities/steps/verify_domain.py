from headrace.base.network.guard import NetworkError
from headrace.engine.sdk import Config, StepContext, StepError, step
from headrace.features.identities.fields import Claim, Domain, IdentitySlug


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
    from headrace.features.identities import domains
    from headrace.features.identities.tables import Identity

    identity = await run.load(Identity, config.identity)
    claim = await domains.add_domain(run.platform.db.pool, identity, config.domain)
    try:
        return await domains.verify(run.platform, identity, claim)
    except NetworkError as error:
        raise StepError(error.code, error.message, claim, retry=True) from None
