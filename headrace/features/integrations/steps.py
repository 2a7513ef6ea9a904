from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, ValidationError

from headrace.engine.declarations.field_errors import dotted, explain
from headrace.engine.declarations.fields import PLAIN, hints_of
from headrace.engine.declarations.secret_markers import marked_in
from headrace.engine.flows.check_config import is_open
from headrace.engine.sdk import (
    FIXED,
    IS_FIXED,
    WITH_SECRETS,
    Client,
    Config,
    Hint,
    Http,
    Json,
    RawConfig,
    StepContext,
    StepError,
    is_template,
    step,
    suggest,
    templates_in,
)
from headrace.engine.sdk.actions import built_in_actions, is_write, split_imported

_RESPONSE_KEYS = ("headers", "body", "record", "records", "attachment", "rows")
"""The keys of an action's output that hold the service's response."""


class Integration(Config):
    action: Annotated[str, FIXED]
    """A built-in action, such as `servicenow.create`, or an imported one, such as
    `shop.GET /orders/{id}`."""
    connection: Annotated[str, Hint(fixed=True, names="connection", types=("servicenow", "http"))]
    """Gives the address, the credentials and the rate limit."""
    inputs: Annotated[dict[str, Json], WITH_SECRETS] = Field(default_factory=dict)
    """What the action takes. They may hold a secret Variable, as `SECRET::name::`."""


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    name, inputs = raw.get("action"), raw.get("inputs", {})
    if type(name) is not str or is_template(name) or split_imported(name):
        return
    if (action := built_in_actions().get(name)) is None:
        same_word = (each for each in built_in_actions() if each.endswith(f".{name}"))
        hint = suggest(next(same_word, name), built_in_actions())
        yield "action", f"There is no action {name[:80]!r}.{hint}"
        return
    hints = hints_of(action.inputs)
    if is_template(inputs) and FIXED in hints.values():
        yield "inputs", "Write this action's inputs one by one."
    if type(inputs) is not dict:
        return
    unknown = {place for place, _ in (*templates_in(inputs, "text"), *marked_in(inputs))}
    for place in unknown:
        if hints.get(str(place[0]), PLAIN).fixed:
            yield f"inputs.{place[0]}", IS_FIXED
    try:
        action.inputs.model_validate(inputs)
    except ValidationError as invalid:
        for error in invalid.errors():
            known_later = is_open(error["loc"], unknown) if error["loc"] else bool(unknown)
            if error["type"] == "extra_forbidden" or not known_later:
                yield dotted(("inputs", *error["loc"])), explain(action.inputs, error)


def _uses(raw: RawConfig) -> Iterator[tuple[str, str, str]]:
    if named := split_imported(raw.get("action")):
        yield "integration", named[0], "action"


@step(
    group="Connections",
    icon="blocks",
    example={
        "action": "servicenow.create",
        "connection": "servicenow",
        "inputs": {"table": "incident", "fields": {"short_description": "The printer is on fire"}},
    },
    check=_check,
    uses=_uses,
    writes=lambda raw: is_write(raw.get("action")),
    tracks_sending=True,
    timeout_ms=30_000,
    detail={"http": ("input.inputs", *(f"output.{key}" for key in _RESPONSE_KEYS))},
    policy=("no_retry_codes",),
)
async def integration(config: Integration, run: StepContext) -> Json:
    """Do something in ServiceNow, Google Sheets or an API imported from its OpenAPI description."""
    if named := split_imported(config.action):
        return await _call_imported(config, run, *named)
    action = built_in_actions()[config.action]
    connection = await run.connection(action.app.connection, config.connection)
    try:
        inputs = action.inputs.model_validate(config.inputs)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        error["input"] = run.scrubber.value(error["input"])  # Before a message cuts it short.
        message = f"{dotted(('inputs', *error['loc']))}: {explain(action.inputs, error)}"
        raise StepError("invalid_input", message) from None
    return await action.run(inputs, Client(run, connection, action.app.check))


async def _call_imported(config: Integration, run: StepContext, slug: str, name: str) -> Json:
    from headrace.features.integrations.store import find_operation

    connection = await run.connection(Http, config.connection)
    if (operation := await find_operation(run.scope, slug, name)) is None:
        raise StepError("boundary", f"There is no action '{config.action}' in this Solution.")
    request = operation.request(config.inputs)
    if write := is_write(config.action):
        request.headers.setdefault("idempotency-key", run.idempotency_key)
    reply = await Client(run, connection).send(request, write=write)
    output = {"status_code": reply.status, "headers": reply.headers, "body": reply.body}
    if failure := reply.failure:
        failure.output = output
        raise failure
    return output
