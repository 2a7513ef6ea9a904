"""Evaluates expressions with no server."""

import pytest

from headrace.base import data
from headrace.base.errors import Refusal
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.templates import compile_value

NOW = 1_799_139_600  # 2027-01-05T09:00:00Z


def evaluate(source, mode="formula", **roots):
    return compile_value(source, mode)(Env(roots, lambda: NOW))


def as_json(source, mode="formula", **roots):
    """Unlike ==, this tells 1 from 1.0 and from true."""
    return data.encode(evaluate(source, mode, **roots)).decode()


def refusal(source, mode="formula", **roots):
    with pytest.raises(Refusal) as raised:
        evaluate(source, mode, **roots)
    return raised.value


def cases(table):
    """Lines of `input → expected`."""
    return [tuple(map(str.strip, line.split("→"))) for line in table.strip().splitlines()]
