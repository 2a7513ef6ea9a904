import pytest

from tests.support.expressions import as_json, cases, refusal

ORDER = {
    "lines": [
        {"sku": "bolt", "n": 5, "tags": ["m4", "steel"]},
        {"sku": "nut", "n": "2", "gift": False},
        {"sku": "washer\r", "n": 9, "part": {"sku": "ring"}},
    ],
    "größe": 1,
    "x-request-id": "r1",
    "a.b": None,
    "field": "größe",
}

RESULTS = r"""
$.o.lines[0].sku → "bolt"
$.o.lines[-1].n → 9
$.o.größe - 1 → 0
$.o.x-request-id → "r1"
$['o']["a.b"] → null
$.o[$.o.field] → 1
$.o.lines[$.o.größe + 1].n → 9
first($.o.lines).sku → "bolt"
$.o.lines[*].n → [5,"2",9]
$.o.lines[0].*[0] → ["m4"]
$.o.lines[1, 0, 1, 7].n → ["2",5,"2"]
$.o.lines[1:].n → ["2",9]
$.o.lines[::-2].n → [9,5]
$.o.lines[::0] → []
$.o.field[0:2] → []
$.o.absent[*] → []
$.o..sku → ["bolt","nut","washer\r","ring"]
$.o..[0].sku → ["bolt"]
$.o.lines[?@.n > 4].n → [5,9]
$.o.lines[?(@.n == 2)] → []
$.o.lines[?@.gift].sku → ["nut"]
$.o.lines[?!@.gift].n → [5,9]
$.o.lines[?@.absent == @.other].n → [5,"2",9]
$.o.lines[?@.n > $.o.größe && @.sku != 'bolt'].n → [9]
$.o.lines[?length(@.tags) == 2].n → [5]
$.o.lines[?count(@..sku) == 2].n → [9]
$.o.lines[?value(@..sku) == 'nut'].n → ["2"]
$.o.lines[?match(@.sku, '.*t|washer.')].sku → ["bolt","nut"]
$.o.lines[?search(@.n, '2')].sku → ["nut"]
$.o.lines[?@.tags[?@ == 'm4']].n → [5]
$.o.lines[?starts_with(@.sku, 'n')].sku → ["nut"]
map($.o.lines[0:1], line => map(line.tags, line.sku + @)) → [["boltm4","boltsteel"]]
"""

MISSING = """
$.o.line[0] → $.o.line[0] has no value: there is no key 'line'. Did you mean 'lines'?
$.o.zzz → The keys here include: lines, größe
$.o.lines[3] → index 3 is outside a list of 3
$.o.lines.sku → a list has no 'sku'
$.o.field[0] → text has no '0'
$.o['a.b'].c → null has no 'c'
map($.o.lines, @.gift) → @.gift has no value
"""


@pytest.mark.parametrize(("source", "result"), cases(RESULTS))
def test_a_path_selects_as_rfc_9535_says(source, result):
    assert as_json(source, o=ORDER) == result


@pytest.mark.parametrize(("source", "message"), cases(MISSING))
def test_a_path_to_one_value_that_finds_none_says_where_it_broke_off(source, message):
    fault = refusal(source, o=ORDER)
    assert fault.code == "missing_value"
    assert message in fault.message
    assert as_json(f"{source} ?? 0", o=ORDER) == "0"
