"""Markdown as safe HTML, and HTML as plain text."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from html.parser import HTMLParser
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

_BREAKS = {"br": "\n", "tr": "\n", "div": "\n", "li": "\n- ", "hr": "\n\n"} | dict.fromkeys(
    ("p", "pre", "table", "ul", "ol", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"), "\n\n"
)
_UNSEEN = ("script", "style", "title")


def _text(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """A value's line breaks come as entities, so that they end no list or table."""
    return escape(tokens[index].content).replace("\n", "<br>")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    parser.add_render_rule("text", _text)
    return parser


def _character(entity: re.Match[str]) -> str:
    return chr(int(entity[1]))


def markdown_to_html(markdown: str) -> str:
    """With no script, style, form, class or id left in it."""
    parser = _parser()
    tokens = parser.parse(markdown)
    for token in (each for block in tokens for each in (block, *(block.children or ()))):
        if token.type in ("code_inline", "code_block", "fence"):
            # Markdown reads no entities in code, but that is how values were written into it.
            token.content = re.sub(r"&#(\d{1,4});", _character, token.content)
        elif style := token.attrs.pop("style", None):
            token.attrs["align"] = str(style).removeprefix("text-align:")
    return nh3.clean(parser.renderer.render(tokens, parser.options, {}))


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._within, self._href, self._cells, self._verbatim = "", "", 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._within, self._verbatim = tag, self._verbatim or tag == "pre"
        self.parts.append(_BREAKS.get(tag, ""))
        if tag == "a":
            self._href = dict(attrs).get("href") or ""
        elif tag == "tr":
            self._cells = 0
        elif tag in ("td", "th"):
            self.parts.append(" | " if self._cells else "")
            self._cells += 1

    def handle_endtag(self, tag: str) -> None:
        self._within, self._verbatim = "", self._verbatim and tag != "pre"
        if tag == "a" and self._href and self.parts[-1] != self._href:
            self.parts.append(f" ({self._href})")
        elif _BREAKS.get(tag) == "\n\n":
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if self._verbatim:
            self.parts.append(data)
        elif self._within not in _UNSEEN and (data.strip() or "\n" not in data):
            self.parts.append(re.sub(r"\s+", " ", data.lstrip("\n")))


def html_to_text(html: str) -> str:
    reader = _Reader()
    reader.feed(html)
    reader.close()
    return re.sub(r"\n{3,}", "\n\n", "".join(reader.parts)).strip()
