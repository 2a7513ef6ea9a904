import json

import click
import uvloop

from headrace.deploy.assembly import open_platform, prepared
from headrace.deploy.schema import migrate
from headrace.deploy.settings import Settings
from headrace.tenants import invitations, tenancy, tokens


@click.group()
def admin() -> None:
    """Look after a server. Works beside a running one."""


async def found_tenant(settings: Settings, name: str, owner: str) -> dict[str, str]:
    async with open_platform(settings) as platform, platform.db.session() as session:
        scope = await tenancy.create_tenant(platform, session, name)
        _, token = await tokens.issue(scope, session, "First token", "owner")
        link = invitations.invite(scope, session, owner, "owner")
    return {
        "tenant": scope.tenant.slug,
        "solution": scope.solution.slug,
        "token": token,
        "invite_url": link,
    }


@admin.command("create-tenant")
@click.argument("name")
@click.option("--owner", required=True, metavar="EMAIL", help="Whom the invitation is for.")
def create_tenant(name: str, owner: str) -> None:
    """Create a tenant. Prints its slug, an owner's API token and an invitation link as JSON."""
    with prepared(redis=False) as settings:
        uvloop.run(migrate(settings.database_url))
        click.echo(json.dumps(uvloop.run(found_tenant(settings, name, owner)), indent=2))
