import keyword
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.engine.sandbox.source import MAX_LENGTH, problem_with
from headrace.engine.sdk import Config, Hint, Json, RawConfig, StepContext, StepError, data, step


def _python_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"{name[:80]!r} cannot name a variable in Python")
    return name


class Function(Config):
    inputs: dict[Annotated[str, AfterValidator(_python_name)], Json] = Field({})
    """Each becomes a variable. A number with a fraction is a `Decimal`."""
    code: Annotated[str, Field(max_length=MAX_LENGTH), Hint(mode="literal", widget="python")]
    """Python. Its last expression, or what it returns, is the output. `{{` is plain code here."""


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    code = raw.get("code")
    if type(code) is str and len(code) <= MAX_LENGTH and (problem := problem_with(code)):
        yield "code", problem


@step(
    group="Utilities",
    keywords="code script python",
    icon="code",
    example={
        "inputs": {"lines": "{{ $.trigger.lines }}"},
        "code": 'sum(line["price"] * line["count"] for line in lines)',
    },
    check=_check,
    timeout_ms=20_000,
    sandboxed=True,
)
async def function(config: Function, run: StepContext) -> Json:
    """Run Python in a sandbox that has no network, files or environment. A result with an `error`
    fails the step."""
    from headrace.engine.sandbox.calls import run_code

    result = await run_code(run, config.code, config.inputs)
    error = result.get("error") if type(result) is dict else None
    if error is not None and error is not False:
        message = error.get("message", error) if type(error) is dict else error
        text = data.to_text(message) or "The code gave an empty error."
        raise StepError("function_error", text, result, retry=True)
    return result
