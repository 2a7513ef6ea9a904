"""Rewrites the end of docs/expressions.md from the functions' declarations."""

from collections.abc import Iterator
from pathlib import Path

from headrace.base import data
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.library import functions
from headrace.engine.expressions.templates import compile_value

PAGE = Path(__file__).parent.parent / "docs" / "expressions.md"
MARK = "<!-- scripts/write_function_reference.py writes the rest of this page. -->\n"
_PRESENT = 1_799_139_600


def _lines() -> Iterator[str]:
    for group in sorted({function.group for function in functions().values()}):
        yield f"\n### {group.capitalize()}\n\n| Function | Gives | Example |\n|---|---|---|"
        for function in functions().values():
            if function.group == group:
                result = compile_value(function.example, "formula")(Env({}, lambda: _PRESENT))
                example = f"`{function.example}` → `{data.encode(result).decode()}`"
                cells = [f"`{function.signature}`", " ".join(function.help.split()), example]
                yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
