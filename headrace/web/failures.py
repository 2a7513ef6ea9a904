"""Turns whatever a handler raises into a refusal that names its cause."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException

from headrace.base.errors import Refusal, TooLarge
from headrace.tenants.database import UNAVAILABLE
from headrace.web.answers import problem
from headrace.web.request import Call

log = logging.getLogger(__name__)


def as_refusal(fault: Exception) -> Refusal:
    if isinstance(fault, Refusal):
        return fault
    if isinstance(fault, HTTPException) and fault.status_code == 413:
        return TooLarge("The body is larger than the limit of 10 MB.")
    if isinstance(fault, HTTPException):
        status, faults = fault.status_code, fault.extra if isinstance(fault.extra, list) else []
        causes = " ".join(f"{each.get('key')}: {each.get('message')}." for each in faults)
        refusal = Refusal(causes or f"{fault.detail}.", HTTPStatus(status).name.lower())
    elif isinstance(fault, UNAVAILABLE):
        status, message = 503, "The database is not answering. Try again."
        refusal = Refusal(message, "unavailable", retry_after=2)
    else:
        log.error("A request broke", exc_info=fault)
        status, refusal = 500, Refusal("Headrace met a fault. Its log has more.", "internal_error")
    refusal.status = status
    return refusal


def on_failure(request: Call, fault: Exception) -> Response[Any]:
    return problem(as_refusal(fault))
