"""The step and the trigger in docs/architecture.md work as written."""

import re
import subprocess
import sys

from tests.support.paths import ROOT

PRINT_CATALOGUE = """
from headrace.engine.flows.catalogue import catalogue
print(*(each["type"] for kind in ("steps", "triggers") for each in catalogue()[kind]))
"""


def test_the_examples_reach_the_catalogue(tmp_path):
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"```python\n(# headrace/.*?)```", page, re.DOTALL)
    # In a process of its own, because a declaration cannot be undone.
    script = tmp_path / "examples.py"
    script.write_text("\n".join([*examples, PRINT_CATALOGUE]))
    listed = subprocess.check_output([sys.executable, script], text=True)
    assert {"shout", "new_shout"} <= set(listed.split())
