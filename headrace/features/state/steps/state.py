"""The State step, and the type of a State key."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from headrace.engine.expressions.env import Env
from headrace.engine.expressions.operators import OPERATORS
from headrace.engine.sdk import (
    FIXED,
    Config,
    Json,
    RawConfig,
    StepContext,
    StepError,
    Text,
    data,
    step,
)


def _printable(key: str) -> str:
    if any(character < " " for character in key):
        raise ValueError("A key cannot hold a line break or control character")
    return key


StateKey = Annotated[Text, Field(min_length=1, max_length=200), AfterValidator(_printable)]


class State(Config):
    action: Annotated[Literal["get", "set", "increment", "delete"], FIXED] = "get"
    """What to do with the key."""
    key: StateKey
    """Names the value. Spaces around it do not count."""
    value: Json = None
    """What `set` stores, or what `increment` adds: 1 if left out."""
    default: Json = None
    """What `get` gives, and `increment` starts from, when the key has no value."""
    shared: Annotated[StrictBool, FIXED] = False
    """Whether the key is common to the Solution's flows. Otherwise it is this flow's own."""


class Output(TypedDict):
    value: Json
    found: bool


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    action = raw.get("action", "get")
    if action == "set" and "value" not in raw:
        yield "value", "Give the value to store."
    if action in ("get", "delete") and "value" in raw:
        yield "value", f"'{action}' takes no value. To store one, choose the action 'set'."


def _incremented(config: State, stored: Json, found: bool) -> Json:
    start = 0 if stored is None and not found else stored
    amount = config.value if "value" in config.model_fields_set else 1
    for what, number in ((f"'{config.key}' holds", start), ("The amount is", amount)):
        if not data.is_number(number):
            message = f"Only numbers can be incremented. {what} {data.describe(number)}."
            raise StepError("not_a_number", message)
    return OPERATORS["+"](Env({}), start, amount)


@step(
    group="Utilities",
    icon="save",
    output=Output,
    example={"action": "get", "key": "cursor"},
    check=_check,
    commits=True,
    repeatable=lambda raw: raw.get("action", "get") == "get",
)
async def state(config: State, run: StepContext) -> Output:
    """Keep a value between runs, such as a polling cursor or a counter."""
    from headrace.features.state.store import Space

    writer = run.shared.writer
    flow_id = None if config.shared else writer.version.flow_id
    namespace = Space(run.scope.solution.id, flow_id, writer.context.test)
    key = await namespace.resolve(run.tx, config.key)
    if config.action != "get":
        await namespace.lock(run.tx, key)
    row = await (namespace.delete if config.action == "delete" else namespace.read)(run.tx, key)
    value, found = data.decode(row["value"]) if row else config.default, row is not None
    if config.action in ("set", "increment"):
        value = config.value if config.action == "set" else _incremented(config, value, found)
        await namespace.write(run.tx, key, value, run.shared.run_id)
    return Output(value=value, found=found)
