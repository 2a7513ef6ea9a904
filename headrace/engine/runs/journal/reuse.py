"""A Retry takes up a Loop's failed items, but what was done with its results stays as it was."""

from collections.abc import Collection

from headrace.engine.declarations.outcomes import UNFINISHED, Changes, Entry, Key
from headrace.engine.flows.graph import Graph, Node
from headrace.engine.flows.reads import reads_of


def is_unrepeatable(node: Node) -> bool:
    """Whether the step has an effect or waits, so that it cannot be done again."""
    kind = node.action.kind
    return bool(kind.commits or kind.live_now or kind.writes_with(node.action.raw))


def warn_of_missing_items(graph: Graph, short: set[Key], kept: Collection[Entry]) -> None:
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
    return {n.id for n in after if is_unrepeatable(n) and readers & (n.ancestors | {n.id})}


def outdated_steps(graph: Graph, loops: set[str], finished: set[str]) -> set[str]:
    """The steps after these Loops that can be done again, now with every item. One that had an
    effect or waited cannot, and neither can what led to it."""
    after = [
        node
        for node in graph.nodes.values()
        if any(loop in node.ancestors and loop not in node.loops for loop in loops)
    ]
    outdated = {node.id for node in after}
    for node in after:
        if node.id in finished and is_unrepeatable(node):
            outdated -= node.ancestors | {node.id}
    return outdated


def is_kept(entry: Entry, graph: Graph) -> bool:
    """Whether a Retry keeps the entry, and so does not run its step again."""
    if entry.status == "waiting":
        # A Delay keeps its due time. A form or a child run was closed with the attempt.
        node = graph.nodes.get(entry.step)
        return bool(entry.pending and entry.pending.woken) and not (
            node and node.action.kind.calls_out
        )
    if entry.status == "error":
        return entry.outlet is not None or entry.doubtful or entry.dropped
    terminates = entry.changes is not None and entry.changes.end is not None
    return entry.status in ("success", "running") and not terminates
