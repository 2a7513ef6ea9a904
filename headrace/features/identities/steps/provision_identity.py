from headrace.engine.sdk import Config, StepContext, step
from headrace.features.identities.fields import IdentitySlug, MemberFields, Provisioned


class _Within(Config):
    identity: IdentitySlug
    """An Identity of this Solution."""


class ProvisionIdentity(MemberFields, _Within):
    pass


@step(
    group="Identities",
    also="add invite user member",
    icon="user-plus",
    output=Provisioned,
    example={"identity": "customers", "email": "ann@example.com", "tags": ["gold"]},
    commits=True,
)
async def provision_identity(config: ProvisionIdentity, run: StepContext) -> Provisioned:
    """Create or update a member of an Identity, and invite a new one by email."""
    from headrace.features.identities.members import provision
    from headrace.features.identities.tables import Identity

    identity = await run.load(Identity, config.identity)
    return await provision(run.tx, run.scope, identity, config, run.shared.run_id)
