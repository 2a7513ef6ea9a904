import json

import click
import uvloop

from headrace.base.errors import NotFound
from headrace.deploy.assembly import open_platform, prepared
from headrace.deploy.schema import migrate
from headrace.deploy.settings import Settings
from headrace.tenants import account_links, accounts, invitations, solutions, tokens, two_step
from headrace.tenants.platform import Platform


@click.group()
def admin() -> None:
    """Look after a server. Works beside a running one."""


async def set_up_tenant(platform: Platform, name: str, owner: str) -> dict[str, str]:
    """Create a tenant with an owner's API token and invitation."""
    async with platform.db.service_transaction() as tx:
        scope = await solutions.create_tenant(platform, tx, name)
        _, token = await tokens.issue(scope, tx, "First token", "owner")
        link = invitations.invite_first_owner(scope, tx, owner)
    return {
        "tenant": scope.tenant.slug,
        "solution": scope.solution.slug,
        "token": token,
        "invite_url": link,
    }


async def found_tenant(settings: Settings, name: str, owner: str) -> dict[str, str]:
    async with open_platform(settings) as platform:
        return await set_up_tenant(platform, name, owner)


@admin.command("create-tenant")
@click.argument("name")
@click.option("--owner", required=True, metavar="EMAIL", help="Whom the invitation is for.")
def create_tenant(name: str, owner: str) -> None:
    """Create a tenant. Prints its slug, an owner's API token and an invitation link as JSON."""
    with prepared(redis=False) as settings:
        uvloop.run(migrate(settings.database_url))
        click.echo(json.dumps(uvloop.run(found_tenant(settings, name, owner)), indent=2))


async def _reset_link(settings: Settings, email: str, remove_two_step: bool) -> str:
    async with open_platform(settings) as platform:
        async with platform.db.service_transaction() as tx:
            user = await accounts.find_user(tx, accounts.checked_email(email))
        issued = user and await account_links.issue(platform, user.email, may_be_new=False)
        if not user or not issued:
            raise NotFound(f"There is no account for {email}.")
        if remove_two_step and user.totp_secret:
            await two_step.remove(platform, user)
    return issued[1]


@admin.command("reset-password")
@click.argument("email")
@click.option("--remove-two-step", is_flag=True, help="For someone who has lost all their codes.")
def reset_password(email: str, remove_two_step: bool) -> None:
    """Print a link with which this person chooses a password. It works once, for an hour."""
    with prepared(redis=False) as settings:
        uvloop.run(migrate(settings.database_url))
        click.echo(uvloop.run(_reset_link(settings, email, remove_two_step)))
