"""Keys, limits and priorities hold on three workers, one of them killed midway."""

from contextlib import closing

from tests.benchmarks.harness.bench import figure, print_table
from tests.support.drills import Drill
from tests.support.receiver import Receiver


def main(bench):
    with bench.site() as site, closing(Receiver()) as receiver:
        drill = Drill(site, receiver, slots=32)
        seen = {
            "100 ordered keys": drill.ordered_keys(keys=100, each=100),
            "A limit of 2": drill.limit_of_two(1000),
            "Five priorities": drill.priorities(each=200),
        }
    rows = [
        [name, f"{each['runs']:,}", each["resent"], figure(each["seconds"]), each["saw"]]
        for name, each in seen.items()
    ]
    print_table(["Promise", "Runs", "Sent again", "Seconds", "Seen"], rows)
