from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.calls import send
from headrace.engine.context import StepContext
from headrace.engine.declare import Raw, step
from headrace.engine.expressions import syntax
from headrace.engine.expressions.compiler import compile_tree
from headrace.engine.expressions.env import Env, Evaluate, ExpressionError, Missing
from headrace.engine.expressions.parser import parse
from headrace.engine.expressions.templates import is_template
from headrace.engine.fields import FIXED, HTTP_CONNECTION, Config, Headers, Hint, Identifier
from headrace.engine.outcomes import Changes, Result
from headrace.tenants.connections.kinds.http import Http
from headrace.tenants.network.messages import READS, BodyType, Request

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
    headers: Headers = Field(default_factory=dict)
    """Request headers."""
    body: Json = None
    """What to send. For a form or multipart, an object of fields."""
    body_type: BodyType = "json"
    """How the body is written. Use text, with a Content-Type header, for XML or ready JSON."""
    save: Annotated[dict[Identifier, str], FIXED] = Field(default_factory=dict)
    """Variables to set from the output, each by a path such as `$.body.id`. They are saved on
    failure too; what is absent is skipped."""


class Output(TypedDict):
    status_code: int
    headers: dict[str, str]
    body: Json
    body_type: Literal["json", "text", "base64", "empty"]
    duration_ms: int
    attempts: int


@lru_cache(1024)
def _reader(path: str) -> Evaluate:
    tree = parse(path)[0]
    if not isinstance(tree, syntax.Path) or not isinstance(tree.base, syntax.Root):
        raise ExpressionError("This must be a path into the output, such as $.body.id.")
    first = tree.segments[0].key if tree.segments else None
    if first is not None and first not in Output.__annotations__:
        raise ExpressionError(f"The output has no '{first}'. Did you mean $.body.{first}?")
    return compile_tree(tree)


def _paths(raw: Raw) -> dict[str, Json]:
    save = raw.get("save")
    return save if type(save) is dict else {}


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    url, body = raw.get("url"), raw.get("body")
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
    is_form = raw.get("body_type") in ("form", "multipart")
    if is_form and body is not None and type(body) is not dict and not is_template(body):
        yield "body", f"A form needs an object of fields, not {data.describe(body)}."
    for name, path in _paths(raw).items():
        if type(path) is str and not is_template(path):
            try:
                _reader(path)
            except ExpressionError as fault:
                yield f"save.{name}", fault.message


def _saved(paths: dict[str, str], output: Json) -> Changes | None:
    found = {}
    for name, path in paths.items():
        with suppress(Missing):
            found[name] = _reader(path)(Env(output))
    return Changes(vars=found) if found else None


def _writes(raw: Raw) -> bool:
    return str(raw.get("method", "GET")).upper() not in READS


@step(
    title="HTTP request",
    group="Connections",
    icon="globe",
    output=Output,
    example={"method": "POST", "url": "https://api.example.com/orders", "body": {"item": "tea"}},
    check=_check,
    writes=_writes,
    timeout_ms=30_000,
    detail={
        "http": ("input.query", "input.headers", "input.body", "output.headers", "output.body")
    },
    pinned=lambda raw, output: Result(output, changes=_saved(_paths(raw), output)),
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
    reply = await send(run, request, through)
    output = Output(
        status_code=reply.status,
        headers=reply.headers,
        body=reply.body,
        body_type=reply.body_type,
        duration_ms=max(0, round((run.now() - began) * 1000)),
        attempts=run.attempt,
    )
    changes = _saved(config.save, output)
    if failure := reply.failure:
        failure.output, failure.changes = output, changes
        raise failure
    return Result(output, changes=changes)
