import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from tests.support.manual import PAGES, tokens


def anchors(page):
    """As GitHub names a page's headings."""
    titles = (text for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    addresses = (each.attrGet("href") or each.attrGet("src") for each in inline)
    return [address for address in addresses if address and not urlsplit(address).scheme]


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert found
    assert [(page.name, link) for page, link in found if not leads_somewhere(page, link)] == []
