"""The Rules step: a decision table."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field

from headrace.base import data
from headrace.base.data import Json, describe
from headrace.base.names import suggest
from headrace.engine.expressions.env import Env, Evaluate, ExpressionError
from headrace.engine.expressions.operators import OPERATORS, Operator, within
from headrace.engine.expressions.patterns import pattern_for
from headrace.engine.expressions.templates import compile_repeated
from headrace.engine.sdk import (
    FIXED,
    Config,
    Hint,
    Identifier,
    RawConfig,
    StepContext,
    StepError,
    is_template,
    step,
)

if TYPE_CHECKING:
    from headrace.engine.flows.graph import Action


class Test(NamedTuple):
    passes: Operator
    takes: tuple[type, ...] = ()
    """The types of its operand, if not any."""
    expected: str = ""


def _unless_null(test: Operator) -> Operator:
    return lambda env, value, operand: value is not None and test(env, value, operand)


def _on_text(test: Callable[[Env, str, str], object]) -> Test:
    def passes(env: Env, value: Json, operand: str) -> bool:
        if type(value) is not str:
            raise ExpressionError(f"This compares text, and the input is {describe(value)}.")
        env.spend_on(operand)
        return bool(test(env, value, operand))

    return Test(_unless_null(passes), (str,), "text")


def _between(env: Env, value: Json, bounds: Json) -> bool:
    return bool(OPERATORS[">="](env, value, bounds[0]) and OPERATORS["<="](env, value, bounds[1]))


_contains = _unless_null(lambda env, value, part: within(env, part, value))

TESTS: dict[str, Test] = {
    **{sign: Test(OPERATORS[sign]) for sign in ("==", "!=")},
    **{sign: Test(_unless_null(OPERATORS[sign])) for sign in ("<", "<=", ">", ">=")},
    "between": Test(_unless_null(_between), (list,), "a list of the least and the greatest value"),
    "in": Test(within, (list,), "a list"),
    "not_in": Test(OPERATORS["not in"], (list,), "a list"),
    "contains": Test(_contains),
    "not_contains": Test(lambda env, value, part: not _contains(env, value, part)),
    "starts_with": _on_text(lambda env, text, start: text.startswith(start)),
    "ends_with": _on_text(lambda env, text, end: text.endswith(end)),
    "matches": _on_text(lambda env, text, pattern: pattern_for(env, pattern, text).search(text)),
    "empty": Test(
        lambda env, value, wanted: (value in (None, "", [], {})) is wanted, (bool,), "true or false"
    ),
}


def _tests_in(cell: Json) -> dict[str, Json]:
    return cell if type(cell) is dict else {"in" if type(cell) is list else "==": cell}


def _operand_problem(operator: str, operand: Json) -> str | None:
    _, takes, expected = TESTS[operator]
    if (takes and type(operand) not in takes) or (operator == "between" and len(operand) != 2):
        return f"'{operator}' takes {expected}."
    if operator == "matches":
        try:
            pattern_for(Env({}), operand, "")
        except ValueError as fault:
            return f"For 'matches', {fault}."
    return None


def problems_in(rows: Json, inputs: dict[str, Json]) -> Iterator[tuple[str, str]]:
    """Yield a field and a message for each mistake in the rows."""
    if type(rows) is not list or not rows:
        yield "rows", "Give a list of at least one row."
        return
    for index, row in enumerate(rows):
        place, label = f"rows.{index}", f"Row {index + 1}"
        if type(row) is not dict or "then" not in row or type(row.get("when", {})) is not dict:
            yield place, f"{label} needs its outcome in 'then', and its tests by input in 'when'."
            continue
        for key in row.keys() - {"when", "then"}:
            hint = suggest(key, ["when", "then"])
            yield f"{place}.{key}", f"{label}: '{key}' is not known.{hint}"
        for name, cell in row.get("when", {}).items():
            for message in _problems_in_cell(name, cell, inputs):
                yield f"{place}.when.{name}", f"{label}, {name}: {message}"


def _problems_in_cell(name: str, cell: Json, inputs: dict[str, Json]) -> Iterator[str]:
    if name not in inputs:
        yield f"There is no such input.{suggest(name, inputs)}"
    for operator, operand in _tests_in(cell).items():
        if operator not in TESTS:
            yield f"'{operator}' is not an operator. Use one of {', '.join(TESTS)}."
        elif not is_template(operand) and (problem := _operand_problem(operator, operand)):
            yield problem


class Table:
    """Valid rows, compiled. An expression is evaluated only when its cell is reached."""

    def __init__(self, rows: list[Json]) -> None:
        self._rows = [
            (
                [
                    (name, operator, is_template(operand), compile_repeated(operand))
                    for name, cell in row.get("when", {}).items()
                    for operator, operand in _tests_in(cell).items()
                ],
                compile_repeated(row["then"]),
            )
            for row in rows
        ]

    def matches(self, inputs: dict[str, Json], first: bool) -> Evaluate:
        """Return an expression whose value is the outcomes of the rows that match."""
        return partial(self._matches, inputs, first)

    def _matches(self, inputs: dict[str, Json], first: bool, env: Env) -> list[Json]:
        outcomes = []
        for number, (tests, outcome) in enumerate(self._rows, 1):
            for name, operator, computed, evaluate in tests:
                operand = evaluate(env)
                try:
                    if computed and (problem := _operand_problem(operator, operand)):
                        raise ExpressionError(problem)
                    if not TESTS[operator].passes(env, inputs[name], operand):
                        break
                except ExpressionError as fault:
                    raise ExpressionError(f"Row {number}, {name}: {fault.message}") from None
            else:
                outcomes.append(outcome(env))
                if first:
                    break
        return outcomes


class Rules(Config):
    inputs: dict[Identifier, Json]
    """The values that the rows test, by name."""
    rows: Annotated[
        Json,
        Hint(deferred=True, widget="decisions"),
        Field(json_schema_extra={"x-operators": list(TESTS)}),
    ]
    """Each has `when`, its tests by input, and `then`, its outcome. They are tried in order."""
    hit: Annotated[Literal["first", "all"], FIXED] = "first"
    """Give the outcome of the first row that matches, or a list of those of all that do."""
    default: Annotated[Json, Hint(deferred=True)] = None
    """The output when no row matches. Without it, the step then fails."""


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    inputs = raw.get("inputs")
    if type(inputs) is str:
        yield "inputs", "Name each input. Its value can be an expression."
    elif "rows" in raw:
        yield from problems_in(raw["rows"], inputs if type(inputs) is dict else {})


@lru_cache(maxsize=256)
def _table_of(action: "Action") -> Table:
    return Table(action.raw["rows"])


@step(
    group="Utilities",
    icon="table",
    example={
        "inputs": {"amount": "{{ $.trigger.amount }}"},
        "rows": [{"when": {"amount": {">=": 1000}}, "then": "manager"}],
        "default": "team lead",
    },
    check=_check,
)
def rules(config: Rules, run: StepContext) -> Json:
    """Look an outcome up in a decision table."""
    first = config.hit == "first"
    if outcomes := run.evaluate(_table_of(run.task.node.action).matches(config.inputs, first)):
        return outcomes[0] if first else outcomes
    if "default" not in config.model_fields_set:
        given = data.to_text(config.inputs)[:500]
        raise StepError("no_match", f"No row matches {given}, and there is no default.")
    return run.evaluate(config.default)
