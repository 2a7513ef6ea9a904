from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, NotRequired

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.network.messages import READS, BodyType, Request
from headrace.engine.declarations.fields import (
    FIXED,
    HTTP_CONNECTION,
    IS_FIXED,
    WITH_SECRETS,
    Config,
    Headers,
    Hint,
    Identifier,
)
from headrace.engine.declarations.outcomes import Changes, Result, StepError
from headrace.engine.declarations.registry import Raw, step
from headrace.engine.expressions.env import Env, ExpressionError, Missing
from headrace.engine.expressions.templates import is_template, templates_in
from headrace.engine.runs.context import StepContext
from headrace.engine.sdk.client import Reply, changed_nothing, send
from headrace.features.http.output_paths import reader
from headrace.features.http.paging import Pager, Paginate
from headrace.tenants.connections.http import Http
from headrace.tenants.connections.kinds import OpenConnection

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if type(value) is str else value),
]


class HttpRequest(Config):
    connection: Annotated[str | None, HTTP_CONNECTION] = None
    """Gives the base address, the credentials and the rate limit."""
    method: Method = "GET"
    """Any but GET, HEAD and OPTIONS is a write, which is never repeated by accident."""
    url: Annotated[str, Hint(mode="url")]
    """Values written into it are percent-encoded, except one that begins it. With a
    Connection it may be a path, such as /orders."""
    query: dict[str, Json] = Field(default_factory=dict)
    """Added to the URL's query. A list repeats the name; null is left out."""
    headers: Annotated[Headers, WITH_SECRETS] = Field(default_factory=dict)
    """Request headers. They may hold a secret Variable, as `SECRET::name::`."""
    body: Json = None
    """What to send. For a form or multipart, an object of fields."""
    body_type: BodyType = "json"
    """How the body is written. Use text, with a Content-Type header, for XML or ready JSON."""
    save: Annotated[dict[Identifier, str], FIXED] = Field(default_factory=dict)
    """Variables to set from the output, each by a path such as `$.body.id`. They are saved on
    failure too; what is absent is skipped."""
    paginate: Annotated[Paginate | None, Field(discriminator="type")] = None
    """Ask for page after page. The output's body is then the list of all their rows."""


class Output(TypedDict):
    status_code: int
    headers: dict[str, str]
    body: Json
    body_type: Literal["json", "text", "base64", "empty"]
    duration_ms: int
    attempts: int
    pages: NotRequired[int]


def _paths(raw: Raw) -> dict[str, Json]:
    save = raw.get("save")
    return save if type(save) is dict else {}


def check_url(raw: Raw) -> Iterator[tuple[str, str]]:
    url = raw.get("url")
    if type(url) is str and not raw.get("connection"):
        start = url.partition("{{")[0].lstrip().lower()
        schemes = ("http://", "https://")
        if not start.startswith(schemes) and not (
            is_template(url) and any(scheme.startswith(start) for scheme in schemes)
        ):
            yield (
                "url",
                "The URL must begin with http:// or https://, or the step needs a Connection.",
            )


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    yield from check_url(raw)
    body = raw.get("body")
    is_form = raw.get("body_type") in ("form", "multipart")
    if is_form and body is not None and type(body) is not dict and not is_template(body):
        yield "body", f"A form needs an object of fields, not {data.describe(body)}."
    for place, _ in templates_in(raw.get("paginate"), "text", ("paginate",)):
        if place[1:3] != ("to_file", "path"):
            yield ".".join(map(str, place)), IS_FIXED
    for name, path in _paths(raw).items():
        if type(path) is str and not is_template(path):
            try:
                reader(path)
            except ExpressionError as fault:
                yield f"save.{name}", fault.message


def _saved(paths: dict[str, str], output: Json) -> Changes | None:
    found = {}
    for name, path in paths.items():
        with suppress(Missing):
            found[name] = reader(path)(Env(output))
    return Changes(vars=found) if found else None


def _to_file(raw: Raw) -> Json:
    return paging.get("to_file") if type(paging := raw.get("paginate")) is dict else None


def _store(raw: Raw) -> Iterator[tuple[str, str, str]]:
    if type(to := _to_file(raw)) is dict and type(to.get("store")) is str:
        yield "file store", to["store"], "paginate.to_file.store"


def _writes(raw: Raw) -> bool:
    return str(raw.get("method", "GET")).upper() not in READS or bool(_to_file(raw))


@step(
    title="HTTP request",
    group="Connections",
    also="api rest url get post fetch curl",
    icon="globe",
    output=Output,
    example={"method": "POST", "url": "https://api.example.com/orders", "body": {"item": "tea"}},
    check=_check,
    uses=_store,
    writes=_writes,
    timeout_ms=30_000,
    detail={
        "http": ("input.query", "input.headers", "input.body", "output.headers", "output.body")
    },
    pinned=lambda raw, output: Result(output, changes=_saved(_paths(raw), output)),
    unsent=("save",),
    policy=("no_retry_codes",),
)
async def http_request(config: HttpRequest, run: StepContext) -> Result:
    """Call a web address. A status from 200 to 299 is a success; any other is an error."""
    run.unsent = True
    through = await run.connection(Http, config.connection) if config.connection else None
    headers, began = {name.lower(): value for name, value in config.headers.items()}, run.now()
    if config.method not in READS and not headers.get("idempotency-key"):
        headers["idempotency-key"] = run.idempotency_key
    request = Request(
        config.method, config.url, config.query, headers, config.body, config.body_type
    )
    if config.paginate:
        reply, pages = await _all_pages(run, request, through, config.paginate)
    else:
        reply, pages = await send(run, request, through), None
    output = Output(
        status_code=reply.status,
        headers=reply.headers,
        body=reply.body,
        body_type=reply.body_type,
        duration_ms=max(0, round((run.now() - began) * 1000)),
        attempts=run.attempt,
    )
    if pages is not None:
        output["pages"] = pages
    changes = await run.compute(_saved, config.save, output) if config.save else None
    if failure := reply.failure:
        failure.output, failure.changes = output, changes
        raise failure
    return Result(output, changes=changes)


async def _all_pages(
    run: StepContext, first: Request, through: OpenConnection[Http] | None, paging: Paginate
) -> tuple[Reply, int]:
    """The last answer with every page's rows as its body, or the answer that failed; and how
    many pages were read."""
    state, kept = run.memory or (None, [])
    pager, rows, size = Pager(paging, state), list(kept), data.weigh(kept)
    if paging.to_file:
        from headrace.features.files.row_writer import collecting

        async with collecting(run, paging.to_file) as file:
            reply = await _turn_pages(run, first, through, pager, file.add, None)
            body = reply.body if reply.failure else await file.keep()
        return replace(reply, body=body), pager.count

    async def gather(found: list[Json]) -> None:
        nonlocal size
        data.check_size(size := size + data.weigh(found), "The list of all pages' rows")
        rows.extend(found)

    reply = await _turn_pages(run, first, through, pager, gather, rows)
    return reply if reply.failure else replace(reply, body=rows), pager.count


async def _turn_pages(
    run: StepContext,
    first: Request,
    through: OpenConnection[Http] | None,
    pager: Pager,
    take: Callable[[list[Json]], Awaitable[None]],
    kept: list[Json] | None,
) -> Reply:
    """`kept` has the rows so far, if the step may be parked with them."""
    while True:
        request = pager.paging.asking(first, pager.position)
        if pager.count and (key := request.headers.get("idempotency-key")):
            headers = request.headers | {"idempotency-key": f"{key}-{pager.count + 1}"}
            request = replace(request, headers=headers)
        reply = await send(run, request, through, None if kept is None else [pager.state, kept])
        if reply.failure:
            reply.failure.message = f"Page {pager.count + 1}: {reply.failure.message}"
            return reply
        run.unsent = True
        changed_nothing(run, reply)
        url = through.settings.address(request.url) if through else request.url
        page = {"status_code": reply.status, "headers": reply.headers, "body": reply.body}
        try:
            await take(await run.compute(pager.take, url, page))
        except StepError as fault:
            return replace(reply, failure=fault)
        if pager.done:
            return replace(reply, body_type="json")
