"""The rules of walking a graph, one example each."""

import pytest

from tests.support.graphs import condition, failing, flow, join, loop, set_, value
from tests.support.walking import Walker, compiled, walked

either_order = pytest.mark.parametrize("choose", [min, max])
VARS = value("{{ $.vars }}")


def test_a_slow_branch_does_not_hold_back_another():
    walker = Walker(compiled(flow(["slow", "a"], slow=value(), a=value(next="b"), b=value())))
    walker.advance(("a", ()))
    assert walker.ready == [("slow", ()), ("b", ())]


def test_a_dead_outlet_skips_all_that_only_it_leads_to_and_the_join_fires_once():
    run = walked(
        flow(
            test=condition(True, then="a", otherwise="b"),
            a=value("yes", next="meet"),
            b=value(next="c"),
            c=value(next=["meet", "never"]),
            never=join(),
            meet=join(),
        )
    )
    assert [run.status(step) for step in ("b", "c", "never")] == ["skipped"] * 3
    assert run.output("meet") == {"a": "yes"}


def test_a_step_with_several_connections_waits_until_none_is_pending():
    walker = Walker(compiled(flow(["a", "b"], a=value(next="c"), b=value(next="c"), c=value())))
    walker.advance(("a", ()))
    assert walker.ready == [("b", ())]


@either_order
def test_a_step_sees_only_the_variables_set_by_steps_that_lead_to_it(choose):
    run = walked(flow(["a", "m"], a=set_(x=1), m=set_("n", y=2), n=VARS), choose=choose)
    assert run.output("n") == {"y": 2}


@either_order
def test_where_branches_meet_the_greater_id_wins_but_not_over_a_step_after_it(choose):
    steps = {"z": set_(["a", "b"], x="z", y="z"), "a": set_("c", x="a", y="a")}
    run = walked(flow(**steps, b=set_("c", x="b"), c=VARS), choose=choose)
    assert run.output("c") == {"x": "b", "y": "a"}


@either_order
def test_the_order_of_merged_variables_does_not_tell_which_branch_came_first(choose):
    run = walked(flow(["a", "b"], a=set_("c", x=1), b=set_("c", y=2), c=VARS), choose=choose)
    assert list(run.output("c")) == ["x", "y"]


def test_a_join_on_any_sees_only_the_first_branch_and_the_other_runs_to_its_end():
    document = flow(
        ["a", "b"],
        a=set_("meet", x="a"),
        b=set_("meet", x="b"),
        meet=join("after", mode="any"),
        after=value("{{ [$.vars.x, $.b ?? 'unseen'] }}"),
    )
    run = walked(document, "a", "b")
    assert run.output("meet") == {"a": {"x": "a"}}
    assert run.output("after") == ["a", "unseen"]
    assert walked(document, "a", "meet", "after").status("b") == "success"


@either_order
def test_a_join_whose_count_can_no_longer_be_met_fails(choose):
    steps = {"a": value(next="meet"), "b": condition(False, then="meet")}
    run = walked(flow(["a", "b"], **steps, meet=join(mode="count", count=2)), choose=choose)
    assert (run.walk.status, run.walk.error.code) == ("error", "join_unreachable")


def test_the_first_unhandled_failure_ends_the_run_and_keeps_what_finished():
    run = walked(flow(["a", "b"], a=value(next="c"), b=failing(), c=value()), "a", "b")
    assert [run.status(step) for step in "abc"] == ["success", "error", None]
    assert (run.walk.status, run.walk.error.step) == ("error", "b")


@pytest.mark.parametrize(("outlet", "status"), [("error", "success"), ("done", "warning")])
def test_a_handled_failure_goes_on_and_an_error_outlet_wins_over_continue(outlet, status):
    broken = failing(next={outlet: "b"}, policy={"on_failure": "continue"})
    run = walked(flow(a=broken, b=value("{{ $.a.error.code }}")))
    assert (run.output("b"), run.walk.status) == ("expression_error", status)


def test_an_inactive_step_is_passed_over_and_a_flow_of_only_those_is_cancelled():
    assert walked(flow(a=failing(active=False, next="b"), b=value())).status("b") == "success"
    assert walked(flow(a=value(active=False))).walk.status == "cancelled"


def test_a_terminate_does_not_hide_a_more_severe_status():
    stop = {"type": "terminate", "config": {"status": "success"}}
    run = walked(flow(a=failing(policy={"on_failure": "continue"}, next="b"), b=stop))
    assert run.walk.status == "warning"


def test_the_first_respond_stands():
    steps = {name: {"type": "respond", "config": {"body": name}} for name in "ab"}
    assert walked(flow(["a", "b"], **steps), "b").walk.response.body == "b"


def test_a_loop_over_an_empty_list_goes_straight_to_done():
    run = walked(flow(a=loop([], each="b", done="c"), b=failing(), c=value("{{ $.a }}")))
    assert run.output("c") == {"count": 0, "results": [], "failed": []}


def test_sequential_passes_carry_variables_forward_and_the_list_is_frozen():
    run = walked(
        flow(
            start=set_("a", list=[1, 2]),
            a=loop("{{ $.vars.list }}", each="b", done="c"),
            b=set_(list="{{ $.vars.list + [$.a.item * 10] }}"),
            c=VARS,
        )
    )
    assert run.output("c") == {"list": [1, 2, 10, 20]}


@either_order
def test_concurrent_passes_merge_and_collect_in_item_order(choose):
    each = loop(list("pqr"), each="b", done="c", concurrency=3, collect="{{ $.b.x }}")
    body = set_(x="{{ $.vars.x ?? '' }}{{ $.a.item }}")
    run = walked(flow(a=each, b=body, c=VARS), choose=choose)
    assert (run.output("a")["results"], run.output("c")) == (["p", "q", "r"], {"x": "r"})


def test_no_more_passes_are_open_than_the_concurrency():
    walker = Walker(compiled(flow(a=loop([1, 2, 3], each="b", concurrency=2), b=value())))
    walker.advance(("a", ()))
    assert walker.ready == [("b", (0,)), ("b", (1,))]


def test_loops_nest():
    run = walked(
        flow(
            a=loop([10, 20], each="b", collect="{{ $.b.results }}"),
            b=loop([1, 2], collect="{{ $.a.item + $.b.item }}"),
        )
    )
    assert run.output("a")["results"] == [[11, 12], [21, 22]]


def test_a_failure_in_the_body_fails_the_loop_step():
    steps = {"b": value("{{ 1 / $.a.item }}"), "c": value("{{ $.a.error.message }}")}
    run = walked(flow(a=loop([1, 0, 2], each="b", error="c"), **steps))
    assert (run.output("c"), run.walk.status) == ("Division by zero.", "success")
    assert run.status("b", 2) is None


def test_a_failed_item_can_be_set_aside():
    document = flow(a=loop([1, 0, 2], each="b", collect="{{ $.b }}"), b=value("{{ 2 / $.a.item }}"))
    run = walked(document | {"settings": {"remove_failed_payloads": True}})
    assert (run.output("a")["results"], run.walk.status) == ([2, 1], "partial_success")
    assert [failed["index"] for failed in run.output("a")["failed"]] == [1]


@pytest.mark.parametrize(("limit", "status"), [(3, "success"), (2, "error")])
def test_a_polling_loop_stops_when_its_test_passes_or_fails_at_its_limit(limit, status):
    run = walked(flow(a={"type": "loop", "config": {"until": "$.a.index == 2", "limit": limit}}))
    assert (run.output("a")["count"], run.walk.status) == (limit, status)
