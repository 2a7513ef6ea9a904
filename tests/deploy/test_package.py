"""What is installed is whole, and a serving process loads only what it needs."""

import subprocess
import sys
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
START = """
import asyncio, sys
from headrace.deploy.cli import serve
asyncio.run(serve.migrate(sys.argv[1]))
serve.app()
print(*sys.modules)
"""


def test_the_wheel_holds_every_file_of_the_package():
    packed = {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    present = {
        str(path.relative_to(ROOT))
        for path in (ROOT / "headrace").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert packed == present > {"headrace/deploy/migrations/versions/initial.py"}


def test_a_current_schema_needs_no_migration_library(site):
    command = [sys.executable, "-c", START, site.settings.database_url]
    loaded = set(subprocess.check_output(command, text=True, env=site.environment()).split())
    assert "litestar" in loaded
    assert not loaded & {"alembic", "mako", "pygments", "prometheus_client"}
