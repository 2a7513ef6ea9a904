import json

import click

from headrace.features.editor.flow_schema import flow_schema


@click.command()
def schema() -> None:
    """Print the JSON Schema of a flow file, for editors. Needs no server."""
    click.echo(json.dumps(flow_schema(), indent=2))
