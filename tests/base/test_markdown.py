import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace.base.errors import TooLarge
from headrace.base.markup import html_to_text, markdown_to_html
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.templates import compile_value

PARTS = [*"\\`*_[]()<>#+-=.!|~&:\"' \n\ta1", "&#42;", "&amp;", "    ", "1. ", "---", "<b>", "```"]
AROUND = [
    "@",
    "# @",
    "**a @ b**",
    "- @\n- b",
    "> @",
    "a\n@\nb",
    "`a @ b`",
    "|h|\n|-|\n|@|",
    "@[a](/b)",
]


def rendered(template, **data):
    return markdown_to_html(compile_value(template, "markdown")(Env({"trigger": data}, lambda: 0)))


@pytest.mark.parametrize("around", AROUND)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join))
def test_a_value_stays_text_wherever_it_stands(around, value):
    template = around.replace("@", "{{ $.trigger.v }}")
    shown = html.escape(value, quote=False)
    shown = shown if "`" in around else shown.replace("\n", "<br>")
    assert rendered(template, v=value) == rendered(template, v="X").replace("X", shown)


def test_a_value_can_be_a_links_address_but_never_a_script():
    link = "[Open]({{ $.trigger.v }})"
    assert 'href="https://example.com/a_(b)?c=1&amp;d"' in rendered(
        link, v="https://example.com/a_(b)?c=1&d"
    )
    assert "href" not in rendered(link, v="javascript:alert(1)")


def test_a_cell_of_a_table_stays_text_even_after_a_blank_line():
    page = rendered("{{ table($.trigger.rows) }}", rows=[{"a": "x\n\n**y**"}])
    assert "<td>x\n\n**y**</td>" in page


def test_markdown_from_data_is_read_on_request_and_is_still_sanitised():
    text = '**a** <script>b()</script><p class="c" style="top:0" hx-get="/" onclick="d()">e</p>'
    page = rendered("{{ markdown($.trigger.v) }}", v=text)
    assert page.startswith("<p><strong>a</strong> </p><p>e</p>")


def test_the_text_of_a_page_keeps_its_lists_links_and_tables():
    page = rendered("# T\n\n- a\n- [b](https://example.com)\n\n|x|y|\n|-|-:|\n|1|2|")
    assert '<td align="right">2</td>' in page
    assert html_to_text(page) == "T\n\n- a\n- b (https://example.com)\n\nx | y\n1 | 2"


@pytest.mark.parametrize("part", ["[", "<div>", "<div></x>"])
def test_markdown_that_would_take_minutes_is_refused(part):
    with pytest.raises(TooLarge):
        markdown_to_html(part * 260_000)
