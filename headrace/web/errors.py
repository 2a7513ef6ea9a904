"""Turns any exception from a handler into an error response that names its cause."""

import errno
import logging
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

from asyncpg import DiskFullError
from litestar import Response
from litestar.exceptions import HTTPException

from headrace.base.database import UNAVAILABLE
from headrace.base.errors import Invalid, Refusal, TooLarge, Unauthorized, Unavailable
from headrace.features.files.backend import StoreFailed
from headrace.web.html.rendering import from_htmx, redirect, render
from headrace.web.http.request import API, Request
from headrace.web.http.responses import problem_response

log = logging.getLogger(__name__)

_OUTSIDERS_PATHS = ("forms", "view", "go", "hooks", "gateway", "results")
_CHARACTER_NOT_IN_REPERTOIRE = "22021"
"""The SQLSTATE for a character that PostgreSQL text cannot hold."""


def _is_full_disk(error: BaseException | None) -> bool:
    """The database's disk or this server's, even if a File Store has wrapped the error."""
    if isinstance(error, StoreFailed):
        error = error.__context__
    is_own = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_own or isinstance(error, DiskFullError)


def as_refusal(error: Exception) -> Refusal:
    if _is_full_disk(error):
        log.warning("A request was refused because the disk is full")
        return Unavailable("The server's disk is full. Try again later.", "disk_full")
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UNAVAILABLE):
        return Unavailable("The database is not answering. Try again.")
    if isinstance(error, HTTPException) and error.status_code == 413:
        return TooLarge("The body is larger than the limit of 10 MB.")
    if isinstance(error, HTTPException) and isinstance(error.extra, list):
        causes = " ".join(f"{each.get('key')}: {each.get('message')}." for each in error.extra)
        return Invalid(causes, "invalid_request")
    if getattr(getattr(error, "orig", error), "sqlstate", None) == _CHARACTER_NOT_IN_REPERTOIRE:
        return Invalid("A name or a parameter cannot hold the character U+0000.", "invalid_text")
    if isinstance(error, HTTPException):
        status = error.status_code
        refusal = Refusal(f"{error.detail}.", HTTPStatus(status).name.lower())
    else:
        log.error("A request broke", exc_info=error)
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


def ask_to_sign_in(request: Request, address: str) -> Response[Any]:
    """A form that was sent stays open, so that what was typed can be sent again."""
    if from_htmx(request) and request.method == "POST":
        return problem_response(Unauthorized("Sign in first.", "signed_out", sign_in=address))
    return redirect(request, address)


def _sign_in_address(request: Request) -> str:
    """`next` leads back to the requested page, or to the page that a form was on."""
    opened = request.method == "GET" and not from_htmx(request)
    back = urlsplit(str(request.url) if opened else request.headers.get("referer", "/"))
    target = back.path + (f"?{back.query}" if back.query else "")
    return "/sign-in" + (f"?next={quote(target)}" if target != "/" else "")


def handle_exception(request: Request, error: Exception) -> Response[Any]:
    """htmx gets a problem document, which the page shows in the form that was sent."""
    refusal = as_refusal(error)
    if not _wants_page(request):
        return problem_response(refusal)
    if refusal.code in ("signed_out", "other_sign_in"):
        return ask_to_sign_in(request, _sign_in_address(request))
    if refusal.code == "repeated" and (first := refusal.details["redirect"]):
        return redirect(request, *first)
    if from_htmx(request):
        return problem_response(refusal)
    request = request.state.get("guarded", request)
    for_outsider = request.scope["path"].split("/")[1] in _OUTSIDERS_PATHS
    return render(request, "error.html", refusal.status, refusal=refusal, for_outsider=for_outsider)
