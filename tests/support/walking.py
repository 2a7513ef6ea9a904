"""Drives the pure core in any order, with no server."""

import copy
from types import SimpleNamespace

from headrace.base.problems import has_errors
from headrace.engine.expressions.env import Env
from headrace.engine.flows.checker import check
from headrace.engine.flows.document import Document
from headrace.engine.flows.graph import CLOSER, Graph
from headrace.engine.runs.core.walk import Walk
from headrace.engine.runs.execution import attempts


def compiled(document):
    problems = check(document)
    assert not has_errors(problems), problems
    return Graph(Document.model_validate(document))


class Walker:
    """`advance(key)` runs one of the steps that are ready, at that moment."""

    def __init__(self, graph):
        self.walk = Walk(graph, {"trigger": {}, "run": {}, "vars": graph.document.variables})
        self.shared = SimpleNamespace(scope=None, env=Env({}), queued_at=0, now=0, mocks={})
        self.journal, self.seen, self.results = [], {}, {}
        self._note([])

    @property
    def ready(self):
        return (
            [] if self.walk.over else [k for k, task in self.walk.open.items() if not task.previous]
        )

    def advance(self, key):
        assert key not in self.seen, "a step ran twice"
        task = self.walk.open[key]
        assert task in self.walk.ready
        self.seen[key] = sight(task)
        entry = attempts.begin(self.shared, task, 0)
        self.journal.append(copy.copy(entry))
        self.walk.advance(entry)
        self._note([entry])

    def _note(self, entries):
        for entry in [*entries, *self.walk.derived]:
            error = entry.error and entry.error.code
            self.results[entry.step, entry.iteration] = (entry.status, entry.output, error)
        self.walk.derived.clear()

    def finish(self, choose=min):
        while ready := self.ready:
            self.advance(choose(ready))
        assert self.walk.over, "the run is stuck"
        return self

    def status(self, step, *iteration):
        return self.results.get((step, iteration), [None])[0]

    def output(self, step, *iteration):
        return self.results[step, iteration][1]


def sight(task):
    """All of `$` that the checker lets the step read."""
    frame, node = task.frame, task.node
    readable = {*node.ancestors, "vars"}
    if node.id.endswith(CLOSER):
        loop = frame.loop
        readable |= {*loop.task.node.ancestors, loop.task.node.id, *frame.data.keys() - loop.data}
    return {name: value for name, value in task.visible().items() if name in readable}


def walked(document, *first, choose=min):
    """Runs the steps named in `first` in that order, and then the rest."""
    walker = Walker(compiled(document))
    for step in first:
        walker.advance((step, ()) if isinstance(step, str) else step)
    return walker.finish(choose)
