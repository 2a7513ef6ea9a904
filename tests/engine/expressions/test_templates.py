from decimal import Decimal

import pytest

from tests.support.expressions import evaluate, refusal


def test_a_lone_expression_keeps_its_type_and_any_other_is_written_into_text():
    value = {"n": 9007199254740993, "price": Decimal("1.50"), "none": None}
    template = {"whole": "{{ $.v }}", "in": ["{{ $.v.n }}!", "= {{ $.v }}", 7], "{{ key }}": "}}"}
    assert evaluate(template, "text", v=value) == {
        "whole": value,
        "in": ["9007199254740993!", '= {"n":9007199254740993,"price":1.50,"none":null}', 7],
        "{{ key }}": "}}",
    }


def test_braces_may_stand_inside_an_expression():
    assert evaluate("{{ '{{' }}{{ {a: {b: '}}'}}.a.b}}", "text") == "{{}}"


def test_a_formula_needs_no_braces_and_bears_space_around_them():
    assert evaluate("1 < 2") is evaluate(" {{ 1 < 2 }}\n") is True


@pytest.mark.parametrize("mode", ["text", "url", "html"])
def test_what_comes_out_is_not_evaluated_again(mode):
    payload = "{{ 1 / 0 }} SECRET::key::"
    assert evaluate("{{ $.v }}.", mode, v=payload) == payload + "."


def test_a_url_takes_its_first_expression_whole_and_encodes_the_others():
    url = evaluate("{{ $.base }}/u/{{ $.v }}?q={{ $.v }}", "url", base="http://h/a", v="ä/?&# ")
    assert url == "http://h/a/u/%C3%A4%2F%3F%26%23%20?q=%C3%A4%2F%3F%26%23%20"
    assert "change the path" in refusal("http://h/{{ '..' }}/x", "url").message


@pytest.mark.parametrize(
    "expression", ["$.v", "$.v ?? table([])", "true ? $.v : table([])", "html_escape($.v)"]
)
def test_html_escapes_data_once_however_much_it_looks_like_a_table(expression):
    written = evaluate(f"<p>{{{{ {expression} }}}}", "html", v="<table x='\"'>")
    assert written == "<p>&lt;table x=&#x27;&quot;&#x27;&gt;"


@pytest.mark.parametrize(
    "expression", ["table($.v)", "false ? '' : table($.v)", "table($.v) ?? 'none'"]
)
def test_a_table_stays_a_table_in_html_with_its_cells_escaped(expression):
    written = evaluate(f"{{{{ {expression} }}}}", "html", v=[{"<k>": "<b>"}, {"n": [1]}])
    assert written.startswith("<table")
    assert written.endswith(
        "<tr><th>&lt;k&gt;</th><th>n</th></tr><tr><td>&lt;b&gt;</td><td></td></tr>"
        "<tr><td></td><td>[1]</td></tr></table>"
    )


def test_the_fallback_of_a_table_is_escaped():
    assert evaluate("{{ table($.absent) ?? $.v }}", "html", v="<b>") == "&lt;b&gt;"
