"""The REST API of a running server, for the commands that work on one Solution."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click
import httpx

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.names import checked_slug

solution_option = click.option(
    "--solution", default="main", show_default=True, help="The Solution's slug."
)


class Client:
    """Paths are relative to `/api/v1`. A failure is raised as a Refusal."""

    def __init__(self, http: httpx.Client, url: str, solution: str) -> None:
        self._http, self.url, self.solution_path = http, url, f"/solutions/{checked_slug(solution)}"

    def send(
        self, method: str, path: str, body: Json = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        content = None if body is None else data.encode(body)
        try:
            response = self._http.request(
                method, f"{self.url}/api/v1{path}", content=content, headers=headers
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Refusal(f"No answer from {self.url}: {error}", "unreachable") from None
        kind = response.headers.get("content-type", "")
        if kind.startswith("application/problem+json"):
            problem = data.decode(response.content)
            refusal = Refusal(problem["detail"], problem["code"])
            refusal.status, refusal.details = response.status_code, problem
            raise refusal
        if not response.is_success or kind.startswith("text/html"):
            message = f"{self.url} answered {response.status_code}, and not as Headrace does."
            raise Refusal(f"{message} Check HEADRACE_URL.", "unreachable")
        return response

    def call(self, method: str, path: str, body: Json = None) -> Json:
        content = self.send(method, path, body).content
        return data.decode(content) if content else None

    def list_all(self, path: str) -> Iterator[Json]:
        cursor = ""
        while cursor is not None:
            paged = httpx.URL(path).copy_merge_params({"cursor": cursor, "limit": 1000})
            page = self.call("GET", str(paged))
            yield from page["items"]
            cursor = page["next"]


@contextmanager
def connect(solution: str = "main") -> Iterator[Client]:
    url = os.environ.get("HEADRACE_URL", "").strip().rstrip("/")
    token = os.environ.get("HEADRACE_TOKEN", "").strip()
    if not url.startswith(("http://", "https://")):
        raise Refusal("Set HEADRACE_URL to the server's address, as https://flows.example.com.")
    if not (token and token.isascii() and token.isprintable()):
        raise Refusal("Set HEADRACE_TOKEN to an API token. An admin issues one under Settings.")
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
    with httpx.Client(headers=headers, timeout=httpx.Timeout(300, connect=10)) as http:
        yield Client(http, url, solution)
