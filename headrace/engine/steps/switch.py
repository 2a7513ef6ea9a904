from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.data import same
from headrace.engine.sdk import Config, Hint, Json, OneOrMore, RawConfig, Result, StepContext, step


class Switch(Config):
    value: Json
    """What is compared with the cases."""
    cases: Annotated[
        dict[str, Annotated[list[Json], OneOrMore]], Field(min_length=1), Hint(widget="cases")
    ]
    """An outlet's name, with the value or list of values that take it."""


class Output(TypedDict):
    case: str
    value: Json


def _outlets(raw: RawConfig) -> list[str]:
    return [*(raw["cases"] if type(raw.get("cases")) is dict else ()), "default"]


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    if type(raw.get("cases")) is str:
        yield "cases", "The cases name outlets, so they cannot come from an expression."
    for name in {"default", "error", ""}.intersection(_outlets(raw)[:-1]):
        yield f"cases.{name}", f"A case cannot be named '{name}'. Choose another name."


def _pinned(raw: RawConfig, output: Json) -> Result:
    case = output.get("case") if type(output) is dict else None
    return Result(output, case if case in _outlets(raw) else "default")


@step(
    group="Logic",
    keywords="route case",
    icon="split",
    outlets=_outlets,
    output=Output,
    example={
        "value": "{{ $.trigger.kind }}",
        "cases": {"refund": "refund", "sale": ["new", "renewal"]},
    },
    check=_check,
    pinned=_pinned,
)
def switch(config: Switch, run: StepContext) -> Result:
    """Take the outlet of the first case that matches a value, or else `default`."""
    matches = (
        name
        for name, values in config.cases.items()
        if any(same(config.value, value) for value in values)
    )
    case = next(matches, "default")
    return Result({"case": case, "value": config.value}, case)
