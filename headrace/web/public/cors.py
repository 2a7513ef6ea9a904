"""Lets another site's page read an answer. No cookie is ever allowed to come with the call."""

from headrace.web.http.responses import ApiResponse


def allow(told: ApiResponse, sent: dict[str, str], method: str) -> None:
    headers = told.headers
    headers["access-control-allow-origin"] = sent["origin"]
    headers["vary"] = ", ".join(filter(None, [headers.get("vary"), "origin"]))
    if "access-control-request-method" in sent:
        headers["access-control-allow-methods"] = method
        headers["access-control-allow-headers"] = sent.get("access-control-request-headers", "")
        headers["access-control-max-age"] = "600"
    else:
        headers["access-control-expose-headers"] = "*"
