"""Numbers."""

import decimal
import re
from collections.abc import Callable
from decimal import Decimal

from headrace.base.data import Json, is_number
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.functions.lists import no_value, sortable, values_of
from headrace.engine.expressions.library import Each, function, show
from headrace.engine.expressions.operators import EXACT, MAX_DIGITS, OPERATORS, Number, normalized

_PLAIN = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_GROUPED = {
    mark: re.compile(
        rf"([-+]?[1-9][0-9]{{0,2}}(?:[{other}'’ \xa0\u202f][0-9]{{2,3}})*"
        rf"[{other}'’ \xa0\u202f][0-9]{{3}}|[-+]?[0-9]+)(?:[{mark}]([0-9]+))?"
    )
    for mark, other in (".,", ",.")
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@function("number('1.234,50', ',')")
def number_(env: Env, value: str | int | Decimal, decimal_mark: str | None = None) -> Number:
    """A number from text written as in JSON. For text with a comma or grouped digits, say which
    decimal mark it uses: `'.'` or `','`."""
    if not isinstance(value, str):
        return value
    if decimal_mark is not None and decimal_mark not in _GROUPED:
        raise ValueError("the decimal mark is '.' or ','")
    if len(value) > MAX_DIGITS:
        raise ValueError(f"the text is longer than the limit of {MAX_DIGITS:,} digits")
    env.spend(8 + len(value) // 2)
    text = value.strip().replace("−", "-")
    if decimal_mark and (grouped := _GROUPED[decimal_mark].fullmatch(text)):
        text = f"{re.sub('[^-0-9]', '', grouped[1])}.{grouped[2] or 0}"
    elif decimal_mark == "," or not _PLAIN.fullmatch(text):
        if decimal_mark is None and any(form.fullmatch(text) for form in _GROUPED.values()):
            raise ValueError(
                f"{show(value)} needs its decimal mark named: "
                "number(text, '.') for 1,234.5 or number(text, ',') for 1.234,5"
            )
        raise ValueError(f"{show(value)} is not a number")
    return normalized(env, Decimal(text))


@function("boolean('Yes')")
def boolean(env: Env, value: str | int | bool) -> bool:
    """True from `true`, `yes` or `1`, and false from `false`, `no` or `0`, in any case."""
    found = _BOOLEANS.get(env.text_of(value)[:100].strip().lower())
    if found is None:
        raise ValueError(f"{show(value)} is none of true, false, yes, no, 1 and 0")
    return found


def _rounded(env: Env, number: Number, places: int, how: str) -> Decimal:
    if abs(places) > 100:
        raise ValueError("the places must be between -100 and 100")
    env.spend(8)
    env.spend_on(number)
    return Decimal(number).quantize(Decimal(1).scaleb(-places), how, EXACT)


@function("round(2.675, 2)")
def round_(env: Env, number: Number, places: int = 0) -> Number:
    """To so many decimal places. A half goes away from zero."""
    return normalized(env, _rounded(env, number, places, decimal.ROUND_HALF_UP))


@function("floor(-2.5)")
def floor(env: Env, number: Number, places: int = 0) -> Number:
    """Rounded down."""
    return normalized(env, _rounded(env, number, places, decimal.ROUND_FLOOR))


@function("ceil(2.1)")
def ceil(env: Env, number: Number, places: int = 0) -> Number:
    """Rounded up."""
    return normalized(env, _rounded(env, number, places, decimal.ROUND_CEILING))


@function("abs(-2.5)")
def abs_(env: Env, number: Number) -> Number:
    """Without its sign."""
    env.spend_on(number)
    return abs(number) if isinstance(number, int) else number.copy_abs()


@function("pow(1.05, 2)")
def pow_(env: Env, number: Number, exponent: Number) -> Number:
    """The number to that power, to 28 digits unless both are whole."""
    env.spend(1000)
    env.spend_on(number)
    env.spend_on(exponent)
    whole = type(number) is type(exponent) is int and exponent >= 0
    context = EXACT.copy()
    context.prec = EXACT.prec if whole else 28
    try:
        result = context.power(context.plus(number if exponent else 1), context.plus(exponent))
    except decimal.Overflow:
        raise ValueError(f"the result has more digits than the limit of {MAX_DIGITS:,}") from None
    if not result.is_finite():
        raise ValueError("division by zero")
    return normalized(env, result)


@function("format_number(1234.5, 2)")
def format_number(
    env: Env, number: Number, places: int = 2, thousands: str = ",", decimal_mark: str = "."
) -> str:
    """As text with exactly so many places (2), in groups (`,`) and with a decimal mark (`.`)."""
    if len(thousands) > 1 or len(decimal_mark) != 1 or thousands == decimal_mark:
        raise ValueError("give two different marks of one character, as in '.' and ','")
    rounded = _rounded(env, number, places, decimal.ROUND_HALF_UP)
    env.spend(8 + max(rounded.adjusted(), 0) // 4)
    return f"{rounded:z,f}".translate({ord(","): thousands, ord("."): decimal_mark})


@function("sum([{n: 0.1}, {n: 0.2}], @.n)")
def sum_(env: Env, items: list[Json], value: Each | None = None) -> Number:
    """The total of the items, or of a value for each."""
    total: Number = 0
    for index, number in enumerate(values_of(env, items, value)):
        if not is_number(number):
            hint = ". Convert it with number()" if type(number) is str else ""
            raise ValueError(f"it takes numbers, and item {index} is {show(number)}{hint}")
        env.spend(2)
        env.spend_on(number)
        env.spend_on(total)
        total = EXACT.add(total, number)
    return normalized(env, total)


@function("avg([1, 2, 6])")
def avg(env: Env, items: list[Json], value: Each | None = None) -> Json:
    """The mean of the items, or of a value for each. An empty list has none: add `??`."""
    if not items:
        raise no_value("avg")
    return OPERATORS["/"](env, sum_(env, items, value), len(items))


def _extreme(env: Env, choose: Callable[..., Json], given: tuple[Json, ...]) -> Json:
    values = given[0] if len(given) == 1 and type(given[0]) is list else list(given)
    if not values:
        raise no_value(choose.__name__)
    return choose(sortable(env, values))


@function("min([3, 1, 2])")
def min_(env: Env, *values: Json) -> Json:
    """The least of a list, or of several values: all numbers or all texts."""
    return _extreme(env, min, values)


@function("max(3, 10)")
def max_(env: Env, *values: Json) -> Json:
    """The greatest of a list, or of several values: all numbers or all texts."""
    return _extreme(env, max, values)
