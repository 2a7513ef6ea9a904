from decimal import Decimal

import pytest

from headrace.base import data
from headrace.engine.expressions.env import Env, ExpressionError
from headrace.engine.expressions.templates import compile_repeated, compile_value
from tests.support.expressions import cases, evaluate


@pytest.fixture(scope="module")
def large():
    rows = [{"id": n, "name": f"name {n}", "price": Decimal("19.99")} for n in range(100_000)]
    return {
        "rows": rows,
        "json": data.encode(rows).decode(),
        "text": "ab " * 3_300_000,
        "digits": Decimal("1." + "7" * 1_000_000),
        "far": Decimal("1e999999999"),
    }


ORDINARY = """
sum($.rows, @.price) → 1999000
sort_by($.rows, 'name')[-1].id → 99999
length(join_by($.rows, $.rows, 'id')) → 100000
length($.rows[?@.id >= 10].name) → 99990
length(parse_json($.json)) → 100000
length(upper(replace($.text, ' ', ''))) → 6600000
"""

ENDLESS = """
range(100000000000)
map(range(9999), range(9999))
map(range(9999), $.text + 'x')
map(range(9999), $..absent)
map(range(9999), 'x' in $.rows)
flatten(map(range(9999), $.rows))
to_json(map(range(9999), $.text))
map(range(9999), $.text) == map(range(9999), $.text)
unique([map(range(9999), $.text)])
sort(map(range(9999), $.text))
join(map(range(9999), $.text), '')
replace($.text, 'a', $.text)
pad_start('', 100000000000)
table(map(range(9999), {a: $.text}))
join_by(map(range(999), {k: 1}), map(range(999), {k: 1}), 'k')
matches($.text, '(a|b)*a(a|b){200}c')
$.digits * $.digits
$.far + 1
round($.far)
pow(9, 1e900)
"""


@pytest.mark.parametrize(("source", "result"), cases(ORDINARY))
def test_ordinary_work_on_the_largest_inputs_succeeds(large, source, result):
    assert evaluate(source, **large) == int(result)


@pytest.mark.parametrize("source", ENDLESS.strip().splitlines())
def test_endless_work_meets_a_limit(large, source):
    env = Env(large)
    env.fuel //= 5
    with pytest.raises(Exception, match=r"limit of|out of range"):
        compile_value(source, "formula")(env)


def test_a_value_made_for_each_item_pays_for_its_size():
    wide = compile_repeated({f"field_{n}": "{{ $.item }}" for n in range(1000)})
    env = Env({"item": 1})
    with pytest.raises(ExpressionError, match="units of work"):
        for _ in range(100_000):
            wide(env)
