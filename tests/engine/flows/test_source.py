from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.base import data
from headrace.base.errors import Refusal
from headrace.base.yaml.reader import read_yaml
from headrace.base.yaml.writer import write_yaml
from headrace.engine.flows.source import read_document

TRICKY = ["no", "null", "~", "1", "1.0", "007", "0x1F", "1_0", "<<", "=", "", " ", "a: b", "a #b"]
TRICKY += ["{{ $.a }}", "!x", "*x", "- a", "a\n", "\n a", "a\n\n", "a \nb", "\x85", "---", "?", ","]
TRICKY += ["k" * 1100, "😀", "a\n😀\n", "a\n ", "a\n\n b", "\ufeff", "\u2028", "... a", "-", "a:"]
texts = st.sampled_from(TRICKY) | st.text(max_size=8) | st.text(" \n\t#:-'\"a?,[", max_size=6)
numbers = st.integers() | st.decimals(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


def test_yaml_keeps_words_dates_and_codes_as_text_and_every_digit_of_a_number():
    text = 'a: [no, on, 2027-01-05, 01234, 12:30, "5", ~, true, 0.10, 18446744073709551617]'
    assert data.encode(read_document(text.encode())["a"]) == (
        b'["no","on","2027-01-05","01234","12:30","5",null,true,0.10,18446744073709551617]'
    )


def test_yaml_anchors_and_merges_work():
    read = read_document(b"a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {<<: [*a, *b], y: 3}")
    assert read["c"] == {"x": 1, "y": 3, "z": 2}


def test_a_file_saved_on_windows_reads_the_same():
    for text in ("a: |\r\n  ä\r\nb: 1.5\r\n", '{\r\n\t"a": "ä\\n", "b": 1.5}'):
        assert read_document(text.encode("utf-8-sig")) == {"a": "ä\n", "b": Decimal("1.5")}


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("a: 1\na: 2", "repeated_key", "Line 2, column 1: The key 'a' is given twice."),
        ('{"a": 1,\n "a": 2}', "repeated_key", "Line 2, column 2: The key 'a' is given twice."),
        ("a: {{ $.x }}", "invalid_yaml", "starts with {{ needs quotes"),
        ("a: {{ $.x }} more", "invalid_yaml", "starts with {{ needs quotes"),
        ("a: $.x ? 1 : 2", "invalid_yaml", "Put this value in quotes."),
        ("a: !is_empty($.x)", "invalid_yaml", "Put text in quotes"),
        ('a: "\\d+"', "invalid_yaml", "in single quotes"),
        ("a: {b: SECRET::key::}", "invalid_yaml", "ends with a colon in quotes"),
        ("a: *.csv", "invalid_yaml", "Put this value in quotes."),
        ("a: 1\n---\nb: 1", "invalid_yaml", "Line 2, column 1: A second YAML document"),
        ("é: é\x00", "invalid_yaml", "Line 1, column 5: The control character U+0000"),
        ("a: [\n\n", "invalid_yaml", "Line 1, column 5: The YAML is not valid"),
        ("a:\n\tb: 1", "invalid_yaml", "Indent with spaces"),
        ("a:\xa01\nb: 1", "invalid_yaml", "no-break space"),
        ("```yaml\na: 1\n```", "invalid_yaml", "Remove the ```"),
        ("a: 1\nb: \x1b", "invalid_yaml", "Line 2, column 4: The control character U+001B"),
        ('a: "\\UFFFFFFFF"', "invalid_yaml", "not valid"),
        ("%YAML 1.9\n---\na: 1", "invalid_yaml", "not valid"),
        ('{"a": 1,\n}', "invalid_json", "Remove the comma"),
        ('{\n// note\n"a": 1}', "invalid_json", "JSON has no comments"),
        ('{"a": NaN}', "invalid_json", "NaN is not a number"),
        ('{"a": "\\ud800"}', "invalid_text", "not UTF-8"),
        (" \n", "invalid_document", "empty"),
        ("- a", "invalid_document", "not a list"),
        ("a: &a [*a]", "too_deep", "limit of 100"),
        pytest.param(ALIASES, "too_large", "aliases", id="aliases"),
        pytest.param('{"a":' + "[" * 9999, "too_deep", "limit of 100", id="deep JSON"),
        pytest.param("a: " + "[" * 101 + "]" * 101, "too_deep", "limit of 100", id="deep YAML"),
        pytest.param("#" * (1 << 21), "too_large", "1 MB", id="large"),
    ],
)
def test_an_unreadable_document_is_refused_with_the_place_and_the_cause(text, code, message):
    with pytest.raises(Refusal) as raised:
        read_document(text.encode())
    assert message in raised.value.message
    assert raised.value.code == code


@settings(max_examples=300)
@given(texts, values)
def test_what_is_written_as_yaml_or_json_reads_back_the_same(key, value):
    document = {"first": 1, key: value}
    for text in (write_yaml(document).encode(), data.encode(document)):
        read = read_document(text)
        assert data.same(read, document)
        assert list(read) == list(document)
    assert data.same(read_yaml(write_yaml(value)), value)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"a1:-?[]{},&*!|>'\"\\%#\n\t ", ": ", "<<", "!!", "---"])))
def test_any_text_is_read_or_refused(parts):
    with suppress(Refusal):
        assert type(read_document("".join(parts).encode())) is dict
