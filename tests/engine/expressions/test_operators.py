import pytest

from tests.support.expressions import as_json, cases, refusal

RESULTS = r"""
0.1 + 0.2 → 0.3
1.10 * 3 → 3.3
2.5 * 2 → 5
6 / 3 → 2
1 / 3 → 0.3333333333333333333333333333
-7 % 3 → 2
-7.5 % 2 → 0.5
9007199254740993 + 1 → 9007199254740994
18446744073709551617 * 2 → 36893488147419103234
1 + 2 * 3 - -4 → 11
10 - 3 - 2 → 5
(1 + 2) * 3 → 9
'a' + "b" → "ab"
[1] + [2] → [1,2]
1 == 1.0 → true
1 == true → false
'1' == 1 → false
[1, {a: 0}] == [1.0, {a: 0}] → true
[0] == [false] → false
{a: 1, b: 2} == {b: 2, a: 1} → true
'a' < 'b' and 2 >= 2.0 → true
not 1 > 2 → true
!true || true && false → false
2 in [1, 2] → true
true in [1] → false
'b' not in 'abc' → false
'a' in {a: null} → true
false and 1 / 0 > 0 → false
true or $.absent → true
true ? 1 : 1 / 0 → 1
false ? 1 : false ? 2 : 3 → 3
null ?? $.absent ?? 3 → 3
0 ?? 1 / 0 → 0
false ?? 1 → false
$.absent ?? 5 > 4 → true
'\u00e4\ud83d\ude00\u0000\d' → "ä😀\u0000\\d"
"""

MESSAGES = """
1 / 0 → Division by zero.
1.5 % 0 → Division by zero.
1e999 * 10 → more digits than the limit of 1,000
'1' + 1 → + cannot take text and a number. Convert one with number() or text().
true + 1 → + cannot take true and a number
null * 2 → * cannot take null and a number
'2' > 1 → > cannot compare text with a number
1 and true → and needs true or false, not a number
'' ? 1 : 2 → ? needs true or false, not text
1 in 1 → Cannot look for a number in a number
1 / 0 ?? 2 → Division by zero.
"""


@pytest.mark.parametrize(("source", "result"), cases(RESULTS))
def test_an_operator_gives_the_exact_value(source, result):
    assert as_json(source) == result


@pytest.mark.parametrize(("source", "message"), cases(MESSAGES))
def test_an_operator_converts_nothing_and_says_why_it_fails(source, message):
    fault = refusal(source)
    assert fault.code == "expression_error"
    assert message in fault.message
