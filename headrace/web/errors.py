"""Turns whatever a handler raises into a refusal that names its cause."""

import errno
import logging
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

from asyncpg import DiskFullError
from litestar import Response
from litestar.exceptions import HTTPException

from headrace.base.database import UNAVAILABLE
from headrace.base.errors import Invalid, Refusal, TooLarge, Unavailable
from headrace.features.files.backend import StoreFailed
from headrace.web.html.rendering import from_htmx, redirect, render
from headrace.web.http.request import API, Request
from headrace.web.http.responses import problem_response

log = logging.getLogger(__name__)

_NOT_STORABLE = "22021"
"""PostgreSQL's code for a character that its text cannot hold."""


def _is_full_disk(fault: BaseException | None) -> bool:
    """The database's disk or this server's, also where a File Store has put it in its words."""
    if isinstance(fault, StoreFailed):
        fault = fault.__context__
    is_own = isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_own or isinstance(fault, DiskFullError)


def as_refusal(fault: Exception) -> Refusal:
    if _is_full_disk(fault):
        log.warning("A request was refused because the disk is full")
        return Unavailable("The server's disk is full. Try again later.", "disk_full")
    if isinstance(fault, Refusal):
        return fault
    if isinstance(fault, UNAVAILABLE):
        return Unavailable("The database is not answering. Try again.")
    if isinstance(fault, HTTPException) and fault.status_code == 413:
        return TooLarge("The body is larger than the limit of 10 MB.")
    if isinstance(fault, HTTPException) and isinstance(fault.extra, list):
        causes = " ".join(f"{each.get('key')}: {each.get('message')}." for each in fault.extra)
        return Invalid(causes, "invalid_request")
    if getattr(getattr(fault, "orig", fault), "sqlstate", None) == _NOT_STORABLE:
        return Invalid("A name or a parameter cannot hold the character U+0000.", "invalid_text")
    if isinstance(fault, HTTPException):
        status = fault.status_code
        refusal = Refusal(f"{fault.detail}.", HTTPStatus(status).name.lower())
    else:
        log.error("A request broke", exc_info=fault)
        status, refusal = 500, Refusal("Headrace met a fault. Its log has more.", "internal_error")
    refusal.status = status
    return refusal


def _wants_page(request: Request) -> bool:
    """The API and public addresses answer programs, whatever they accept."""
    if request.scope["path"].startswith(API + "/"):
        return False
    handler = request.scope.get("route_handler")
    if handler is None:
        return "text/html" in request.headers.get("accept", "")
    return bool(handler.opt["needs"] != "anyone")


def _to_sign_in(request: Request) -> Response[Any]:
    """And back afterwards: to the page asked for, or to the one that a form was on."""
    opened = request.method == "GET" and not from_htmx(request)
    back = urlsplit(str(request.url) if opened else request.headers.get("referer", "/"))
    target = back.path + (f"?{back.query}" if back.query else "")
    return redirect(request, "/sign-in" + (f"?next={quote(target)}" if target != "/" else ""))


def on_failure(request: Request, fault: Exception) -> Response[Any]:
    """htmx gets a problem document, which the page shows in the form that was sent."""
    refusal = as_refusal(fault)
    if not _wants_page(request):
        return problem_response(refusal)
    if refusal.code == "signed_out":
        return _to_sign_in(request)
    if from_htmx(request):
        return problem_response(refusal)
    return render(request, "error.html", refusal.status, refusal=refusal)
