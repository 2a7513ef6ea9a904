"""A Retry takes up a Loop's failed items, but what was done with its results stays as it was."""

from collections.abc import Collection

from headrace.engine.declarations.outcomes import UNFINISHED, Changes, Entry, Key
from headrace.engine.flows.graph import Graph, Node
from headrace.engine.flows.reads import reads_of


def is_final(node: Node) -> bool:
    """Whether the step has an effect or waits, so that it cannot be done again."""
    kind = node.action.kind
    return bool(kind.commits or kind.live_now or kind.writes_with(node.action.raw))


def warn_of_left_out(graph: Graph, short: set[Key], kept: Collection[Entry]) -> None:
    """Have a kept step that lacked items mark the run. `short` are the Loops that last ended
    with items set aside."""
    short = short | {
        (outer, iteration[:depth])
        for loop, iteration in short
        if loop in graph.nodes
        for depth, outer in enumerate(graph.nodes[loop].loops)
    }
    for loop in sorted({loop for loop, _ in short} & graph.nodes.keys()):
        fed, depth = _fed_by(graph, loop, kept), len(graph.nodes[loop].loops)
        for entry in kept:
            lacked = entry.step in fed and (loop, entry.iteration[:depth]) in short
            if lacked and entry.status not in UNFINISHED and not entry.dropped:
                entry.changes = entry.changes or Changes()
                entry.changes.left_out = (
                    f"'{entry.step}' ran without the items that '{loop}' had set aside, and Retry "
                    "does not repeat it. Do its work for those items separately."
                )
                return


def _fed_by(graph: Graph, loop: str, kept: Collection[Entry]) -> set[str]:
    """The final steps that the Loop's results, or the variables that it sets, lead to."""
    body = {node.id for node in graph.nodes.values() if loop in node.loops}
    gathered: set[tuple[str | int, ...]] = {(loop,), (loop, "results")}
    for entry in kept:
        if entry.step in body and entry.changes and entry.changes.vars:
            gathered |= {("vars", name) for name in entry.changes.vars}
    after = [n for n in graph.nodes.values() if loop in n.ancestors and n.id not in body]
    readers = {n.id for n in after if any(read.keys[:2] in gathered for read in reads_of(n))}
    return {n.id for n in after if is_final(n) and readers & (n.ancestors | {n.id})}
