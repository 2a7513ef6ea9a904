import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.parser import parse
from tests.support.expressions import cases, evaluate, refusal

MESSAGES = """
{{ 1 + }} → Expected a value at character 8, before '}}'.
{{ $.a → Expected an operator or }} at character 7, the end.
$.a = 1 → Compare with ==
'open → Expected text in a pair of quotes
[1, 2 → Expected , or ]
$.a. → Expected a name
amount > 1 → 'amount' is not known here. Start a path with $.
@.price → @ is the item at hand
lenght([]) → There is no function lenght(). Did you mean 'length'?
round() → round() cannot take 0 arguments: it is round(number, places?).
length(x => x) → => only belongs in
"""

TOKENS = [
    *"$ @ . .. [ ] ( ) { } , : ? ?? * + - / % == != < >= ! && => ' \" \\ {{ }}".split(),  # noqa: SIM905
    *("a", "$.a", "0", "-1", "1.5", "1e999", "'a'", "'\\ud800'", "null", "true", " not ", " in "),
    *("map(", "length(", "count(", "match(", "value(", "[?", "[*]", "[1:]", " ", "é", "\x00", "٣"),
]


@pytest.mark.parametrize(("source", "message"), cases(MESSAGES))
def test_a_bad_expression_is_refused_with_the_place_and_the_cause(source, message):
    assert message in refusal(source).message


@pytest.mark.parametrize(
    "piece", ["(", "[", "-", "!", "1+", "{a:", "$[?", "abs(", "true?1:", "$.a"]
)
def test_a_very_deep_or_long_expression_meets_a_limit(piece):
    source = "$" + ".a" * 5000 if piece == "$.a" else piece * 5000 + "1"
    assert "limit" in refusal(source).message


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_value_or_an_expression_error(source):
    with suppress(ExpressionError):
        evaluate(source, a=[{"a": 1}, "a"])
    try:
        parse(source)
    except ExpressionError as fault:
        assert 1 <= int(re.search(r" at character (\d+), ", fault.message)[1]) <= len(source) + 1
