"""The ways in which an API says that there is another page, and how to ask for it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Literal, TypeAlias
from urllib.parse import urljoin

from pydantic import AfterValidator, Field

from headrace.base import data
from headrace.base.data import Json
from headrace.base.names import digest
from headrace.base.network.messages import Request, origin_of
from headrace.engine.declarations.fields import WHOLE, Config
from headrace.engine.declarations.files import ToTable
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.expressions import syntax
from headrace.engine.expressions.compiler import compile_tree
from headrace.engine.expressions.env import Env, Evaluate, ExpressionError, Missing
from headrace.engine.expressions.parser import parse

_OUTPUT_KEYS = ("status_code", "headers", "body", "body_type", "duration_ms", "attempts", "pages")
_LINK = re.compile(r'<([^<>]*)>((?:[^,<"]|"[^"]*")*)')
_REL = re.compile(r'(?:[^"]|"[^"]*")*?;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]+))', re.IGNORECASE)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_NEXT_WORDS = {"next", "cursor", "after", "continuation", "more"}
_OTHER_WORDS = {"prev", "previous", "before", "start", "current", "sync", "retry", "reset"}


@lru_cache(1024)
def compile_path(path: str) -> Evaluate:
    """Compile a path into an HTTP response, such as `$.body.id`, with any `??` fallback."""
    whole = tree = parse(path)[0]
    while isinstance(tree, syntax.Binary) and tree.operator == "??":
        tree = tree.left
    if not isinstance(tree, syntax.Path) or not isinstance(tree.base, syntax.Root):
        raise ExpressionError("This must be a path into the output, such as $.body.id.")
    first = tree.segments[0].key if tree.segments else None
    if first is not None and first not in _OUTPUT_KEYS:
        raise ExpressionError(f"The output has no '{first}'. Did you mean $.body.{first}?")
    return compile_tree(whole)


def _checked_path(path: str) -> str:
    try:
        compile_path(path)
    except ExpressionError as fault:
        raise ValueError(fault.message) from None
    return path


Path = Annotated[str, AfterValidator(_checked_path)]


def _members(value: Json, path: str) -> Iterator[tuple[str, str]]:
    """The key and path of each non-empty scalar in an object, outside its lists."""
    for key, member in value.items() if type(value) is dict else ():
        if type(member) is dict:
            yield from _members(member, f"{path}.{key}")
        elif member and type(member) is not list:
            yield key, f"{path}.{key}"


def _likely_next_field(page: Json, path: str) -> str | None:
    """The path of a field that looks like a link to a next page, when `path` found nothing."""
    part = "headers" if path.lstrip("$.['\" ").startswith("headers") else "body"
    wanted = re.split(r"[^\w-]+", path.strip("]'\" ").lower())[-1]
    for key, found in _members(page[part], f"$.{part}"):
        words = {word.lower() for word in _WORD.findall(key)}
        is_alike = get_close_matches(wanted[:100], [key[:100].lower()], cutoff=0.8)
        if (is_alike or words & _NEXT_WORDS) and not words & _OTHER_WORDS:
            return found
    return None


class Paging(Config):
    """A `position` is what asks for a page: an address, a cursor or a number. None is the first."""

    rows: Path = "$.body"
    """Where each page has its list, such as `$.body.data`."""
    more: Path | None = None
    """A path that is true while there are more pages, if the API has one."""
    max_pages: Annotated[int, Field(ge=1, le=10_000), WHOLE] = 100
    """With more pages than this the step fails, rather than give a part."""
    to_file: ToTable | None = None
    """Puts the rows in a csv, xlsx or jsonl file, of any size. The body is then that file."""

    def request_at(self, request: Request, position: Json) -> Request:
        raise NotImplementedError

    def next_position(self, url: str, page: Json, rows: list[Json], position: Json) -> Json:
        """The next position, if there is one. `url` is this page's, in full."""
        raise NotImplementedError

    def fingerprint(self, rows: list[Json], following: Json) -> Json:
        """What identifies a page, to detect an API that keeps returning the same ones."""
        return following

    def limit_message(self) -> str:
        return f"There is no end within {self.max_pages:,} page(s). Raise paginate.max_pages."

    def _next_at(self, path: str, page: Json, position: Json) -> Json:
        """The value at `path`. Many APIs omit it on the last page, so a missing one is an error
        only if the first page has something like it elsewhere."""
        try:
            return compile_path(path)(Env(page))
        except Missing:
            if position is None and not self.more and (sign := _likely_next_field(page, path)):
                message = (
                    f"The first page has no {path}, but it has {sign[:200]}. Correct "
                    "paginate.next, or add ?? null to it if that is no sign of another page."
                )
                raise StepError("paging_failed", message) from None
            return None


class ByLink(Paging):
    type: Literal["link"]
    next: Path | None = None
    """Where the next page's address is, if not in the Link header."""

    def request_at(self, request: Request, position: Json) -> Request:
        return replace(request, url=position, query={}) if position else request

    def next_position(self, url: str, page: Json, rows: list[Json], position: Json) -> Json:
        if self.next:
            link = self._next_at(self.next, page, position)
        else:
            link = next(_next_links(page["headers"]), None)
        if not link:
            return None
        try:
            address = urljoin(url.strip(), data.to_text(link))
        except ValueError:
            address = ""
        if not origin_of(address) or origin_of(address) != origin_of(url.strip()):
            message = "The next page is on another host, so it was not asked for."
            raise StepError("paging_failed", message)
        return address


def _next_links(headers: dict[str, str]) -> Iterator[str]:
    for address, parameters in _LINK.findall(headers.get("link", "")):
        if (rel := _REL.match(parameters)) and "next" in (rel[1] or rel[2] or "").lower().split():
            yield address


def _with(body: Json, keys: list[str], value: Json) -> Json:
    if not keys:
        return value
    if type(body := {} if body is None else body) is not dict:
        message = f"body: The page's parameter needs an object, not {data.describe(body)}."
        raise StepError("invalid_input", message)
    return body | {keys[0]: _with(body.get(keys[0]), keys[1:], value)}


class _ByParameter(Paging):
    parameter: str
    into: Literal["query", "body"] = "query"
    """Where the parameter goes. In a body, dots lead inside: `variables.after`."""

    def request_at(self, request: Request, position: Json) -> Request:
        if position is None:
            return request
        if self.into == "query":
            return request.with_query({self.parameter: position})
        return replace(request, body=_with(request.body, self.parameter.split("."), position))


class ByCursor(_ByParameter):
    type: Literal["cursor"]
    parameter: str = "cursor"
    """The name under which the cursor is sent."""
    next: Path
    """Where the next cursor is. The last page has none, or an empty one."""

    def next_position(self, url: str, page: Json, rows: list[Json], position: Json) -> Json:
        return self._next_at(self.next, page, position) or None


class _ByCount(_ByParameter):
    start: int
    size: Annotated[int, Field(ge=1), WHOLE] | None = None
    """A page with fewer rows is the last. Without this, the last is the first empty one."""

    def request_at(self, request: Request, position: Json) -> Request:
        return super().request_at(request, self.start if position is None else position)

    def next_position(self, url: str, page: Json, rows: list[Json], position: Json) -> Json:
        if not self.more and len(rows) < (self.size or 1):
            return None
        step = len(rows) if isinstance(self, ByOffset) else 1
        return (self.start if position is None else position) + step

    def fingerprint(self, rows: list[Json], following: Json) -> Json:
        return rows


class ByPage(_ByCount):
    type: Literal["page"]
    parameter: str = "page"
    """The name under which the page's number is sent."""
    start: int = 1
    """The number of the first page."""


class ByOffset(_ByCount):
    type: Literal["offset"]
    parameter: str = "offset"
    """The name under which the offset is sent."""
    start: int = 0
    """The offset of the first row."""


Paginate: TypeAlias = ByLink | ByCursor | ByPage | ByOffset


class Pager:
    def __init__(self, paging: Paging) -> None:
        self.paging, self.done, self.count = paging, False, 0
        self.position: Json = None
        self._seen: list[str] = []

    @property
    def state(self) -> Json:
        """The progress as JSON, which a parked step stores in order to resume."""
        return [self.position, self.count, self._seen]

    @state.setter
    def state(self, state: Json) -> None:
        self.position, self.count, self._seen = state

    def check_limit(self) -> None:
        if self.count >= self.paging.max_pages:
            raise StepError("page_limit", self.paging.limit_message())

    def request(self, first: Request) -> Request:
        """The request for the next page. Each page has an idempotency key of its own."""
        request = self.paging.request_at(first, self.position)
        if self.count and (key := request.headers.get("idempotency-key")):
            headers = request.headers | {"idempotency-key": f"{key}-{self.count + 1}"}
            return replace(request, headers=headers)
        return request

    def take(self, url: str, page: Json) -> list[Json]:
        """Return the rows of a page, which has `headers` and `body`, and advance to the next."""
        paging, number = self.paging, self.count + 1
        rows, more = compile_path(paging.rows)(Env(page)), None
        if type(rows) is not list:
            message = f"On page {number}, {paging.rows} is {data.describe(rows)}, not a list."
            raise StepError("paging_failed", f"{message} Set paginate.rows to where the rows are.")
        if paging.more:
            more = compile_path(paging.more)(Env(page)) not in (None, False, "", "false")
        following = None if more is False else paging.next_position(url, page, rows, self.position)
        if more and following is None:
            raise StepError("paging_failed", f"Page {number} says there is more, but not where.")
        fingerprint = digest(data.to_text(paging.fingerprint(rows, following))).hex()[:16]
        if fingerprint in self._seen:
            message = f"Page {number} repeats an earlier one. Check the paging's parameter."
            raise StepError("paging_failed", message)
        self.position, self.count, self._seen = following, number, [*self._seen, fingerprint]
        self.done = following is None
        return rows
