"""The builder's edits to a flow's graph, run on an empty document rather than its page."""

import json

import pytest

from headrace.web.html.assets import static

APPLY = """async ([root, flow, edits]) => {
  const module = await import(`${root}/builder/edits.js`);
  const { parse, plain } = await import(`${root}/json.js`);
  const before = parse(flow);
  const after = edits.reduce((made, [name, ...given]) => module[name](made, ...given), before);
  return [plain(before), plain(after)];
}"""
NEXT = {
    "a": "b",
    "b": {"done": "c", "error": "d"},
    "c": {"then": "d", "else": "e"},
    "d": None,
    "e": None,
}


def link(start, outlet, to):
    return {"from": start, "outlet": outlet, "to": to}


@pytest.fixture(scope="module")
def tab(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}/livez")
        yield page


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ([["connect", link("a", "done", "e")]] * 2, {"a": ["b", "e"]}),
        ([["disconnect", link("b", "error", "d")]], {"b": "c"}),
        ([["insert", link("a", "done", "b"), "e", "then"]], {"a": "e", "e": {"then": "b"}}),
        ([["remove", ["b", "trigger"]]], {"a": "c", "b": "removed"}),
        ([["remove", ["c"]]], {"b": {"error": "d"}, "c": "removed"}),
        (
            [
                ["insert", link("a", "done", "b"), "e", "done"],
                ["disconnect", link("c", "else", "e")],
                ["remove", ["e"]],
            ],
            {"c": {"then": "d"}, "e": "removed"},
        ),
    ],
)
def test_an_edit_changes_only_its_connections_and_leaves_the_old_flow_for_undo(tab, edits, changed):
    steps = {name: {"next": to} if to else {} for name, to in NEXT.items()}
    flow = {"trigger": {"next": "a"}, "steps": steps}
    before, after = tab.evaluate(APPLY, [static("canvas"), json.dumps(flow), edits])
    found = {name: after["steps"].get(name, {"next": "removed"}).get("next") for name in NEXT}
    assert (found, after["trigger"], before) == (NEXT | changed, flow["trigger"], flow)
