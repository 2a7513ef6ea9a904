"""Random graphs: the order in which steps complete changes nothing that it may not."""

import copy
import random
from itertools import islice

import pytest

from headrace.base import data
from tests.support.graphs import random_flow
from tests.support.walking import Walker, compiled, sight


def every_order(graph):
    left = [[]]
    while left:
        walker, order = Walker(graph), left.pop()
        for key in order:
            walker.advance(key)
        while ready := walker.ready:
            left += [[*order, other] for other in ready[1:]]
            order.append(ready[0])
            walker.advance(ready[0])
        yield walker.finish()


def some_orders(graph, pick):
    for choose in (min, max, lambda ready: ready[0], lambda ready: ready[-1], *[pick.choice] * 4):
        yield Walker(graph).finish(choose)


def outcome(walker):
    """Outputs are compared as JSON text, so that the order of keys counts too."""
    results = {key: data.encode(result) for key, result in walker.results.items()}
    return walker.walk.status, results, walker.seen


@pytest.mark.slow
def test_small_graphs_give_one_result_in_every_order():
    exhausted = 0
    for seed in range(150):
        graph = compiled(random_flow(random.Random(seed), 5))
        first, *others = islice(every_order(graph), 121)
        exhausted += 0 < len(others) < 120
        for other in others:
            assert outcome(other) == outcome(first), seed
    assert exhausted > 60


def test_large_graphs_give_one_result_in_many_orders_and_settle_every_step():
    for seed in range(100):
        pick = random.Random(seed)
        graph = compiled(random_flow(pick, 20))
        first, *others = some_orders(graph, pick)
        assert not first.walk.open
        assert sum(not iteration for _, iteration in first.results) == graph.body.size
        assert first.walk.status in ("success", "warning")
        for other in others:
            assert outcome(other) == outcome(first), seed


def test_an_unhandled_failure_only_decides_how_far_the_other_steps_get():
    failed = 0
    for seed in range(200):
        pick = random.Random(seed)
        document = random_flow(pick, 12, races=True) | {"settings": {}}
        for step in document["steps"].values():
            if step["type"] == "join":
                step["config"] = {}
            elif step["type"] == "loop":
                step["policy"] = {}
        first, *others = some_orders(compiled(document), pick)
        failed += first.walk.status == "error"
        for other in others:
            assert other.walk.status == first.walk.status, seed
            assert all(first.seen.get(key, saw) == saw for key, saw in other.seen.items()), seed
    assert failed > 20


def state(walk):
    tasks = {
        key: (task.previous and task.previous.status, sight(task))
        for key, task in walk.open.items()
    }
    return tasks, walk.status, walk.over, walk.error, walk.response, set(walk.unknown_writes)


def test_replaying_any_prefix_of_the_journal_gives_the_same_state_even_with_races():
    for seed in range(300):
        pick = random.Random(seed)
        graph = compiled(random_flow(pick, 12, races=True))
        live = Walker(graph)
        states = [copy.deepcopy(state(live.walk))]
        while ready := live.ready:
            live.advance(pick.choice(ready))
            states.append(copy.deepcopy(state(live.walk)))
        assert live.walk.over, seed
        replayed = Walker(graph).walk
        for entry, expected in zip(live.journal, states, strict=False):
            assert state(replayed) == expected, seed
            replayed.advance(entry)
        assert state(replayed) == states[-1], seed
