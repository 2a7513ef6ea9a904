"""Finds the pages that a person can reach by links, and the forms on them."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlsplit

from headrace.web.app import create_app

HANDLERS = [
    (method, route.path_format, handler)
    for route in create_app(None).routes
    for method, (handler, _) in route.route_handler_map.items()
    if method != "OPTIONS"
]


def handler_at(method, url):
    """Of two paths that fit, the one with fewer parameters."""
    fitting = [
        (path.count("{"), handler)
        for own, path, handler in HANDLERS
        if own == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), urlsplit(url).path)
    ]
    return min(fitting, key=lambda pair: pair[0])[1] if fitting else None


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    """What a browser would send if nothing was typed."""
    controls: list = field(default_factory=list)
    """The attributes of each field."""


class Page(HTMLParser):
    def __init__(self, url, html):
        super().__init__()
        self.url, self.links, self.forms = url, [], []
        self.buttons = []
        """Those that post without a form, each as a Form."""
        self._form = self._name = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a":
            self.links.append(given.get("href", ""))
        elif tag == "form" and (given.get("method") == "post" or "hx-post" in given):
            self._form = Form(given.get("hx-post") or given.get("action") or self.url)
            self.forms.append(self._form)
        elif tag == "button" and "hx-post" in given:
            values = {given["name"]: given["value"]} if "name" in given else {}
            self.buttons.append(Form(given["hx-post"], values))
        elif self._form and tag in ("input", "select", "textarea") and "name" in given:
            self._form.controls.append(given)
            self._name = given["name"] if tag != "input" else None
            if tag == "input" and given.get("type") == "checkbox" and "checked" in given:
                self._form.values.setdefault(given["name"], []).append(given.get("value", "on"))
            elif tag != "select" and given.get("type") not in ("checkbox", "file"):
                self._form.values[given["name"]] = given.get("value", "")
        elif self._name and tag == "option":
            self._form.values.setdefault(self._name, given.get("value", ""))
            if "selected" in given:
                self._form.values[self._name] = given.get("value", "")

    def handle_data(self, text):
        if self._name and self.lasttag == "textarea":
            self._form.values[self._name] += text.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._name = None
        elif tag == "form":
            self._form = None


def crawl(person, start):
    """One page for each handler."""
    pages, links = {}, [start]
    for link in links:
        handler = link.startswith("/") and handler_at("GET", link)
        is_page = handler and handler.opt["needs"] != "anyone" and "/api/" not in link
        if is_page and handler not in pages and "audited" not in handler.opt:
            answer = person.get(link)
            if answer.is_success and "html" in answer.headers["content-type"]:
                pages[handler] = Page(link, answer.text)
                links += pages[handler].links
    return list(pages.values())
