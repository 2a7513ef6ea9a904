"""Pages: templates, their security headers, and redirects that leave a message."""

import gzip
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import Response

from headrace.base.discovery import PACKAGE_ROOT
from headrace.engine.flows.catalogue import looks_of, schema_of
from headrace.features.mail.mailer import has_mail_server
from headrace.web.html.assets import icon, static
from headrace.web.html.filters import FILTERS
from headrace.web.html.navigation import menu
from headrace.web.http.request import Request

Page: TypeAlias = Response[str | bytes]

_TOAST = "headrace_toast"
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}

templates = Environment(
    loader=FileSystemLoader(PACKAGE_ROOT / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(FILTERS)
templates.globals.update(icon=icon, static=static, looks_of=looks_of, schema_of=schema_of)
templates.globals.update(has_mail_server=has_mail_server)


def from_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def render(request: Request, template: str, /, status_code: int = 200, **context: Any) -> Page:
    """Every template also gets `request`, `here`, `person`, `menu` and the macros as `ui`."""
    here, toast = getattr(request, "here", None), request.cookies.get(_TOAST, "")
    shared = {
        "request": request,
        "here": here,
        "person": getattr(request, "person", None),
        "menu": menu(request.app.state["entries"], here, request.url.path) if here else {},
        "ui": templates.get_template("components/ui.html").module,
        "toast": unquote(toast),
    }
    html = templates.get_template(template).render(shared | context)
    page = Page(html, status_code=status_code, media_type="text/html", headers=_HEADERS)
    # Secrets are shown in answers to POST, whose compressed size could give them away.
    if request.method == "GET" and request.accepts_gzip:
        page.content = gzip.compress(html.encode(), 3)
        page.set_header("content-encoding", "gzip")
    if toast and request.headers.get("sec-fetch-dest", "document") == "document":
        page.delete_cookie(_TOAST)
    return page


def redirect(request: Request, to: str, toast: str = "") -> Page:
    """After a form, plain or sent by htmx. The next page shows `toast`."""
    status, header = (200, "hx-redirect") if from_htmx(request) else (303, "location")
    page = Page("", status_code=status, media_type="text/html", headers={header: to})
    if toast:
        page.set_cookie(_TOAST, quote(toast[:250]), max_age=30, httponly=True)
    return page
