from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.sdk import Config, Hint, Json, RawConfig, Result, StepContext, StepError, step


class Validate(Config):
    value: Json
    """What is checked."""
    json_schema: Annotated[Json, Hint(mode="literal", widget="json"), Field(alias="schema")]
    """A JSON Schema: draft 2020-12, unless `$schema` names another. It holds no expressions."""


class Fault(TypedDict):
    path: str
    keyword: str
    message: str


class Output(TypedDict):
    errors: list[Fault]


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    from headrace.engine.json_schema import problem_with

    if "schema" in raw and (problem := problem_with(raw["schema"])):
        yield "schema", problem


def _pinned(raw: RawConfig, output: Json) -> Result:
    return Result(output, "invalid" if type(output) is dict and output.get("errors") else "done")


@step(
    group="Logic",
    icon="shield-check",
    outlets=("done", "invalid"),
    output=Output,
    example={"value": "{{ $.trigger }}", "schema": {"type": "object", "required": ["id"]}},
    check=_check,
    pinned=_pinned,
)
def validate(config: Validate, run: StepContext) -> Json:
    """Check a value against a JSON Schema. If it does not fit, take `invalid`, or else fail."""
    from headrace.engine.json_schema import validation_errors

    errors = validation_errors(run.shared.env, config.value, config.json_schema)
    if errors and "invalid" not in run.task.node.connected:
        text = " ".join(f"{each['path'] or 'The value'}: {each['message']}" for each in errors[:5])
        raise StepError("validation_failed", text, {"errors": errors})
    return Result({"errors": errors}, "invalid" if errors else "done")
