"""The browser's JavaScript has no import circle between files or between sibling folders."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support.paths import PACKAGE

IMPORT = re.compile(r'\b(?:from|import)[ (]"(\.[^"]+\.js)"')
"""Static and dynamic imports, and those in type comments."""


def sort_by_imports(root):
    """Each import counts between the two siblings, files or folders, that hold its ends."""
    imported = defaultdict(set)
    for script in root.rglob("*.js"):
        for relative in IMPORT.findall(script.read_text()):
            target = (script.parent / relative).resolve()
            assert target.exists(), f"{script} imports {relative}"
            ends = zip(
                [*script.parents[::-1], script], [*target.parents[::-1], target], strict=False
            )
            importer, sibling = next(pair for pair in ends if pair[0] != pair[1])
            imported[importer].add(sibling)
    return list(TopologicalSorter(imported).static_order())


def test_the_scripts_have_no_import_circle():
    static = (PACKAGE / "static").resolve()
    order = sort_by_imports(static)
    assert order.index(static / "canvas/form") < order.index(static / "canvas/builder")


def test_a_circle_between_folders_is_found(tmp_path):
    scripts = {"a/1.js": 'import "../b/1.js"', "b/2.js": 'import("../a/2.js")'}
    for name in ("a/1.js", "a/2.js", "b/1.js", "b/2.js"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(scripts.get(name, ""))
    with pytest.raises(CycleError):
        sort_by_imports(tmp_path.resolve())
