"""The README and the pages under docs/, as Markdown reads them."""

from functools import cache

from markdown_it import MarkdownIt

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page, language):
    """The text of each fenced block, by the line that it starts on."""
    fences = (each for each in tokens(page) if each.type == "fence" and each.info == language)
    return {each.map[0] + 1: each.content for each in fences}


def block(name, language, holding):
    """The one block of a page that holds this text."""
    (found,) = (text for text in blocks(ROOT / name, language).values() if holding in text)
    return found
