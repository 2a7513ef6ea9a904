import copy
import random
from decimal import Decimal

import pytest

from headrace.base.problems import has_errors
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.flows.checker import check
from headrace.engine.flows.document import Document
from headrace.engine.flows.graph import Graph
from tests.support.graphs import condition, flow, join, loop, random_flow, set_, value


def only(document):
    [problem] = check(document)
    return f"{problem.severity} {problem.code} {problem.step} {problem.field}: {problem.message}"


def step(kind, config=None, **rest):
    return {"type": kind, "config": config} | rest


PROBLEMS = {
    "error bad_value None name: 'name' is required": {"trigger": {"type": "manual"}},
    "error bad_value trigger None: 'trigger' is required": {"name": "a"},
    "error unknown_key None step: There is no key 'step' here. Did you mean 'steps'?": flow()
    | {"step": {}},
    "error bad_value None settings.priority": flow() | {"settings": {"priority": "urgent"}},
    "error bad_value None steps: This must be an object, not a list": flow() | {"steps": []},
    "error too_many_steps None steps": flow(**{f"s{n}": value() for n in range(501)}),
    "error unknown_type trigger type": flow() | {"trigger": {"type": "hook"}},
    "error unknown_type a type: There is no step type 'lop'. Did you mean 'loop'?": flow(
        a=step("lop")
    ),
    "error bad_step_id Up None": flow(Up=value()),
    "error bad_step_id vars None": flow(vars=value()),
    "error unknown_key a nxt": flow(a=value(nxt="a")),
    "error unknown_key a config.limt: There is no key 'limt' here. Did you mean 'limit'?": flow(
        a=loop([], limt=1)
    ),
    "error bad_config a config.test: 'test' is required": flow(a=step("condition")),
    "error bad_config a config.duration: Write a duration": flow(
        a=step("delay", {"duration": "soon"})
    ),
    "error bad_config a config.mode: This is fixed": flow(a=join(mode="{{ 'all' }}")),
    "error bad_policy a policy.attempts: This must be less than or equal to 10": flow(
        a=value(policy={"attempts": 11})
    ),
    "error unknown_step a next.done: There is no step 'finsh'. Did you mean 'finish'?": flow(
        a=value(next=["finsh", "finish"]), finish=value()
    ),
    "error unknown_outlet a next.done: Condition has no outlet 'done'. It has: then, else": flow(
        a=step("condition", {"test": True}, next="b"), b=value()
    ),
    "error cycle a next: These steps form a cycle: a → b → c → a.": flow(
        a=value(next="b"), b=value(next="c"), c=value(next="a")
    ),
    "error bad_expression a config.value.x.0: Expected a value": flow(
        a=value({"x": ["{{ 1 + }}"]})
    ),
    "error unknown_function a config.value": flow(a=value("{{ eval('1') }}")),
    "error bad_reference a config.value: $.triger: there is no step 'triger'. Did you": flow(
        a=value("{{ $.triger }}")
    ),
    "error bad_reference a config.value: $.b: 'b' does not lead to this step": flow(
        ["a", "b"], a=value("{{ $.b ?? 1 }}"), b=value()
    ),
    "error bad_reference c config.value: $.b: 'b' is inside the Loop 'a'": flow(
        a=loop([], each="b", done="c"), b=value(), c=value("{{ $.b }}")
    ),
    "error unknown_field b config.value: $.a.reslt: there is no field 'reslt'. Did you": flow(
        a=condition(True, then="b"), b=value("{{ $.a.reslt }}")
    ),
    "error unknown_field b config.value: $.a.results": flow(
        a=loop([], each="b"), b=value("{{ $.a.results }}")
    ),
    "error unknown_field a config.value: $.run.idd": flow(a=value("{{ $.run.idd }}")),
    "error bad_reference a config.value: $.a.item: there is an item only": flow(
        a=value("{{ $.a.item }}")
    ),
    "error into_loop c next": flow(["a", "c"], a=loop([], each="b"), b=value(), c=value(next="b")),
    "error secret_not_allowed a config.value": flow(a=value("SECRET::key::")),
    "error join_unreachable a config.count": flow(a=join(mode="count", count=2)),
    "error no_done_outlet a active": flow(a=condition(True) | {"active": False}),
    "error no_done_outlet a policy.on_failure": flow(
        a=condition(True) | {"policy": {"on_failure": "continue"}}
    ),
    "warning unreachable b None": flow(a=value(), b=value()),
    "warning needless_attempts a policy.attempts": flow(a=value(policy={"attempts": 2})),
    "warning may_be_skipped c config.value": flow(
        a=condition(True, then="b", otherwise="c"), b=value(next="c"), c=value("{{ $.b }}")
    ),
    "warning may_be_skipped b config.value": flow(
        a=value(next="b", active=False), b=value("{{ $.a }}")
    ),
    "warning may_be_skipped d config.value": flow(
        ["a", "b"],
        a=value(next="c"),
        b=value(next="c"),
        c=join("d", mode="any"),
        d=value("{{ $.a }}"),
    ),
    "warning shared_variable b config.values.n": flow(
        a=loop([], each="b", concurrency=2), b=set_(n="{{ $.vars.n + 1 }}")
    ),
}


@pytest.mark.parametrize("expected", PROBLEMS)
def test_a_fault_gives_one_problem_with_its_place_and_cause(expected):
    assert only(PROBLEMS[expected]).startswith(expected)


SOUND = {
    "a guarded reference": flow(
        a=condition(True, then="b", otherwise="c"), b=value(next="c"), c=value("{{ $.b ?? 0 }}")
    ),
    "parallel branches that meet": flow(
        ["a", "b"], a=value(next="c"), b=value(next="c"), c=value("{{ [$.a, $.b] }}")
    ),
    "a Loop that collects from its body": flow(
        a=loop([], each="b", done="c", collect="{{ $.b }}"),
        b=set_(n="{{ $.vars.n + $.a.item }}"),
        c=value("{{ $.a.results[0].n }}"),
    ),
    "a handled failure": flow(a=loop([], error="b"), b=value("{{ $.a.error.code }}")),
    "expressions in typed fields": flow(a=loop("{{ $.trigger }}", limit="{{ $.vars.n }}")),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_flow_has_no_problem(name):
    assert check(SOUND[name]) == []


def test_a_fault_in_one_step_hides_none_in_another_and_errors_come_first():
    problems = check(flow(a=value(next="b", title=[]), lone=value(), b=value("{{ ( }}")))
    assert [(p.step, p.code) for p in problems] == [
        ("a", "bad_value"),
        ("b", "bad_expression"),
        ("lone", "unreachable"),
    ]


JUNK = [None, True, 0, -1, 10**400, Decimal("1.5"), Decimal("1e9999"), "", "s0", "trigger", "loop"]
JUNK += ["{{", "{{ $.s1.x }}", "{{ $[0] }}", "each", "count", [], [[]], ["s1", 1], {}, {"s0": {}}]
JUNK += [{"type": "loop"}, {"each": "s0"}, {"[key]": "{{ 1 }}"}, [{"name": "{{ 1 }}"}]]
KEYS = ["type", "next", "config", "policy", "active", "position", "trigger", "vars", "each", ""]


def _holders(part):
    if type(part) in (dict, list):
        yield part
        for member in part.values() if type(part) is dict else part:
            yield from _holders(member)


def _spoil(document, pick, keys):
    holder = pick.choice(list(_holders(document)))
    junk = copy.deepcopy(pick.choice(JUNK))
    if type(holder) is list:
        holder.append(junk)
    elif holder and pick.random() < 0.2:
        del holder[pick.choice(list(holder))]
    else:
        holder[pick.choice([*holder, *holder, pick.choice(keys)])] = junk


def _compiles_unless_refused(document):
    before = copy.deepcopy(document)
    problems = check(document)
    assert document == before
    assert all(problem.message and (problem.step or problem.field) for problem in problems)
    return not has_errors(problems) and bool(Graph(Document.model_validate(document)))


def test_junk_gives_problems_and_a_flow_without_errors_compiles():
    compiled = 0
    for seed in range(1200):
        pick = random.Random(seed)
        document = random_flow(pick, 4, races=True)
        for _ in range(pick.randint(1, 3)):
            _spoil(document, pick, KEYS)
        compiled += _compiles_unless_refused(document)
    assert 20 < compiled < 1000


@pytest.mark.parametrize(
    "kind", [*step_types().values(), *trigger_types().values()], ids=lambda k: k.type
)
def test_any_config_of_any_step_or_trigger_is_checked_without_an_exception(kind):
    for key in kind.hints:
        for junk in JUNK:
            box = step(kind.type, kind.example | {key: junk})
            is_step = kind is step_types().get(kind.type)
            _compiles_unless_refused(flow(a=box) if is_step else flow() | {"trigger": box})


def test_an_expression_in_sql_is_one_problem_that_says_what_to_write():
    query = step("run_query", {"fact_base": "shop", "sql": "SELECT {{ $.trigger.id }}"})
    (problem,) = check(flow(a=query))
    assert (problem.field, "Write :name" in problem.message) == ("config.sql", True)
