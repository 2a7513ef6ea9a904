"""Writes the initial migration from the tables. Only until the first release."""

import hashlib
import subprocess
import sys

from alembic.autogenerate import render_python_code
from alembic.operations import ops
from sqlmodel import AutoString

from headrace.deploy.schema import MIGRATIONS, tables

TEMPLATE = '''"""The initial schema. `make migration` writes this file."""

import sqlalchemy as sa
from alembic import op

revision = "{revision}"
down_revision = None


def upgrade() -> None:
    # The one clock behind every due time. Tests move it by replacing this function.
    op.execute(
        "CREATE FUNCTION clock_now() RETURNS timestamptz STABLE RETURN statement_timestamp()"
    )
{body}
'''


def render_item(kind, item, context):
    return "sa.String()" if isinstance(item, AutoString) else False


operations = []
for table in tables().sorted_tables:
    operations.append(ops.CreateTableOp.from_table(table))
    indexes = sorted(table.indexes, key=lambda index: str(index.name))
    operations += map(ops.CreateIndexOp.from_index, indexes)
code = render_python_code(ops.UpgradeOps(operations), render_item=render_item)
body = "\n".join(line for line in code.splitlines() if "###" not in line)
path = MIGRATIONS / "versions" / "initial.py"
path.write_text(TEMPLATE.format(revision=hashlib.sha256(body.encode()).hexdigest()[:12], body=body))
subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)
