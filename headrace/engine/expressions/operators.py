"""Arithmetic and comparison. Numbers are decimal, so 0.1 + 0.2 is 0.3."""

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import TypeAlias

from headrace.base import data
from headrace.base.data import Json, describe, is_number
from headrace.engine.expressions.env import Env, ExpressionError

Number: TypeAlias = int | Decimal
Operator: TypeAlias = Callable[[Env, Json, Json], Json]

MAX_DIGITS = 1000
_LARGEST = 10**MAX_DIGITS
EXACT = decimal.Context(prec=2 * MAX_DIGITS, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)
_QUOTIENT = decimal.Context(prec=28, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)


def normalized(env: Env, number: Number) -> Number:
    """Drop trailing zeros (3.0 is 3), and enforce the limit on digits."""
    if isinstance(number, int):
        fits = abs(number) < _LARGEST
    else:
        fits = not number or abs(number.adjusted()) < MAX_DIGITS
    if not fits:
        raise ExpressionError(f"The result has more digits than the limit of {MAX_DIGITS:,}.")
    if not isinstance(number, int):
        number = int(number) if number == number.to_integral_value() else number.normalize(EXACT)
    env.spend_on(number)
    return number


def truth(value: Json, where: str) -> bool:
    if type(value) is not bool:
        raise ExpressionError(f"{where} needs true or false, not {describe(value)}.")
    return value


def _arithmetic(
    sign: str, whole: Callable[[int, int], Number], exact: Callable[[Number, Number], Decimal]
) -> Operator:
    def calculate(env: Env, a: Json, b: Json) -> Json:
        try:
            if type(a) is int and type(b) is int:
                result = whole(a, b)
                if type(result) is int and a.bit_length() + b.bit_length() < 128:
                    return result
                _spend_on_both(env, a, b)
                return normalized(env, result)
            if is_number(a) and is_number(b):
                _spend_on_both(env, a, b)
                return normalized(env, exact(a, b))
        except ArithmeticError:
            cause = "Division by zero" if b == 0 else f"The result of {sign} is out of range"
            raise ExpressionError(f"{cause}.") from None
        if sign == "+" and type(a) is type(b) and type(a) in (str, list):
            if type(a) is str:
                env.spend_on_text(len(a) + len(b))
            else:
                env.spend(len(a) + len(b))
            return a + b
        hint = " Convert one with number() or text()." if str in (type(a), type(b)) else ""
        raise ExpressionError(f"{sign} cannot take {describe(a)} and {describe(b)}.{hint}")

    return calculate


def _spend_on_both(env: Env, a: Number, b: Number) -> None:
    env.spend(8)
    env.spend_on(a)
    env.spend_on(b)


def _divide(a: int, b: int) -> Number:
    quotient, rest = divmod(a, b)
    return _QUOTIENT.divide(a, b) if rest else quotient


def _modulo(a: Number, b: Number) -> Decimal:
    """The sign follows the divisor, as it does for whole numbers."""
    rest = EXACT.remainder(a, b)
    return EXACT.add(rest, b) if rest and (rest < 0) != (b < 0) else rest


def equal(env: Env, a: Json, b: Json) -> bool:
    kind = type(a)
    if kind is str:
        env.spend(len(a) >> 10)
        return bool(a == b)
    if kind in (list, dict) and (kind is not type(b) or len(a) != len(b)):
        return False
    if kind is not type(b) or kind is not int:
        env.spend_deep(a)
        env.spend_on(b)
    return data.same(a, b)


def comparable(a: Json, b: Json) -> bool:
    return (is_number(a) and is_number(b)) or type(a) is type(b) is str


def _ordering(sign: str, compare: Callable[[Json, Json], bool]) -> Operator:
    def order(env: Env, a: Json, b: Json) -> bool:
        if not comparable(a, b):
            raise ExpressionError(f"{sign} cannot compare {describe(a)} with {describe(b)}.")
        if type(a) is not int or type(b) is not int:
            env.spend_on(a)
            env.spend_on(b)
        return compare(a, b)

    return order


def within(env: Env, part: Json, whole: Json) -> bool:
    if type(whole) is list:
        if type(part) is str:
            env.spend((len(whole) >> 2) * (1 + (len(part) >> 8)))
            return part in whole
        env.spend(len(whole) * 2)
        return any(equal(env, part, item) for item in whole)
    if type(part) is str and type(whole) in (str, dict):
        env.spend_on(whole if type(whole) is str else part)
        return part in whole
    raise ExpressionError(f"Cannot look for {describe(part)} in {describe(whole)}.")


OPERATORS: dict[str, Operator] = {
    "+": _arithmetic("+", operator.add, EXACT.add),
    "-": _arithmetic("-", operator.sub, EXACT.subtract),
    "*": _arithmetic("*", operator.mul, EXACT.multiply),
    "/": _arithmetic("/", _divide, _QUOTIENT.divide),
    "%": _arithmetic("%", operator.mod, _modulo),
    "==": equal,
    "!=": lambda env, a, b: not equal(env, a, b),
    "<": _ordering("<", operator.lt),
    "<=": _ordering("<=", operator.le),
    ">": _ordering(">", operator.gt),
    ">=": _ordering(">=", operator.ge),
    "in": within,
    "not in": lambda env, a, b: not within(env, a, b),
}
