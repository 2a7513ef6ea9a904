"""The `headrace` command. Each subcommand's module is loaded only when it is called.

A module `admin_x` holds a command of the group `admin`.
"""

import importlib
import pkgutil
from typing import Any

import click

from headrace.base.errors import Refusal
from headrace.deploy.tuning import load_lightly

_MODULES = [each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"]


def _load(name: str) -> Any:
    return getattr(importlib.import_module(f"{__name__}.{name}"), name)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _MODULES if "_" not in name]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = _load(cmd_name)
        if isinstance(found, click.Group):
            for name in _MODULES:
                if name.startswith(f"{cmd_name}_"):
                    found.add_command(_load(name))
        return found

    def invoke(self, ctx: click.Context) -> Any:
        load_lightly()
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(refusal.message) from None


@click.group(cls=_Commands)
@click.version_option(package_name="headrace")
def main() -> None:
    """Headrace, a workflow server. Settings come from HEADRACE_* environment variables."""
