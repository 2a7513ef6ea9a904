from decimal import Decimal

import pytest

from headrace.engine.expressions.env import Env
from headrace.engine.flows.checker import check
from headrace.engine.steps.rules import TESTS, Table
from tests.support.api import document

CASES = {
    "==": (1, Decimal("1.0"), True),
    "!=": ("a", None, "a"),
    "<": (5, 4, None),
    "<=": (5, 5, 6),
    ">": (2**53, 2**53 + 1, 2**53),
    ">=": ("2027-01-05", "2027-01-05", "2026-12-31"),
    "between": ([1, 5], 5, Decimal("5.01")),
    "in": (["a", 1], 1, "1"),
    "not_in": (["a"], "b", "a"),
    "contains": ("vip", ["vip"], None),
    "not_contains": ("vip", None, "a vip"),
    "starts_with": ("DE", "DE1", "1DE"),
    "ends_with": (".org", "a.org", None),
    "matches": ("^(a+)+$", "aa", "a" * 200 + "!"),
    "empty": (True, "", 0),
}


@pytest.mark.parametrize("operator", TESTS)
def test_an_operator_tells_one_value_from_another(operator):
    operand, *values = CASES[operator]
    table = Table([{"when": {"x": {operator: operand}}, "then": "hit"}])
    assert [table.matches({"x": x}, True)(Env({})) for x in values] == [["hit"], []]


@pytest.mark.parametrize(
    ("row", "field", "said"),
    [
        ({"when": {"x": {"=>": 1}}, "then": 1}, ".when.x", "'=>' is not an operator"),
        ({"when": {"y": 1}, "then": 1}, ".when.y", "no such input"),
        ({"when": {"x": {"between": [1]}}, "then": 1}, ".when.x", "least and the greatest"),
        ({"when": {"x": {"matches": "("}}, "then": 1}, ".when.x", "not valid"),
        ({"wehn": {"x": 1}, "then": 1}, ".wehn", "'when'"),
        ({"when": {"x": 1}}, "", "needs its outcome"),
    ],
)
def test_a_faulty_row_is_a_publish_error(row, field, said):
    rules = {"type": "rules", "config": {"inputs": {"x": 1}, "rows": [row]}}
    (problem,) = check(document({"it": rules}))
    assert (problem.severity, problem.field) == ("error", f"config.rows.0{field}")
    assert said in problem.message


def test_the_first_row_all_rows_or_the_default_give_the_outcome(harness):
    config = {
        "inputs": {"amount": "{{ $.trigger.amount }}", "land": "{{ $.trigger.land ?? null }}"},
        "rows": [
            {
                "when": {"amount": {">=": 100, "<": 500}, "land": ["DE", "FR"]},
                "then": "{{ $.trigger.team }}",
            },
            {"when": {"amount": {">": "{{ $.vars.limit }}"}}, "then": {"ask": "manager"}},
        ],
    }

    def flow(**more):
        steps = {
            "it": {"type": "rules", "config": config | more, "next": "out"},
            "out": {"type": "respond", "config": {"body": "{{ $.it }}"}},
        }
        return harness.publish(steps, variables={"limit": 200})

    first, every = flow(), flow(hit="all", default=[])
    both = {"amount": 300, "land": "DE", "team": "europe"}
    assert first.run(both)["output"] == "europe"
    assert first.run({"amount": 300})["output"] == {"ask": "manager"}
    assert first.run({"amount": 1})["error"]["code"] == "no_match"
    assert first.run({"amount": "1"})["error"]["message"].startswith("Row 1, amount: >= cannot")
    assert every.run(both)["output"] == ["europe", {"ask": "manager"}]
    assert every.run({"amount": 1})["output"] == []
