"""Opens the secrets that a step's config names, for one attempt."""

from headrace.base.errors import Invalid
from headrace.engine.declarations.secret_markers import PERSONAL
from headrace.engine.runs.context import StepContext


async def open_secrets(run: StepContext, names: list[str]) -> dict[str, str]:
    """From here on they are masked in the step's result, and held to their hosts."""
    secrets = {}
    for name in names:
        sealed, hosts = await (_personal if name.startswith(PERSONAL) else _shared)(run, name)
        secrets[name] = run.platform.cipher.open(sealed)
        run.scrubber.add(secrets[name])
        if hosts:
            run.secret_hosts[name] = hosts
    return secrets


async def _shared(run: StepContext, name: str) -> tuple[bytes, list[str]]:
    from headrace.tenants.variables.tables import Variable

    variable = await run.load(Variable, name)
    if not variable.secret or variable.value is None:
        cause = "has no value" if variable.secret else "is not a secret"
        raise Invalid(f"The Variable '{name}' {cause}.", "secret_missing")
    return variable.value, variable.hosts


async def _personal(run: StepContext, name: str) -> tuple[bytes, list[str]]:
    from headrace.tenants.variables.personal import find_personal

    person, key = run.setting.writer.context.person, name.removeprefix(PERSONAL)
    if person is None:
        message = f"'{key}' is a personal secret, and no person started this run by hand."
        raise Invalid(f"{message} Retry it to use your own.", "secret_missing")
    if (secret := await find_personal(run.scope, person, key)) is None:
        message = f"The person who started or retried this run has no personal secret '{key}'."
        raise Invalid(f"{message} Add yours under Variables, then Retry.", "secret_missing")
    return secret.value, secret.hosts
