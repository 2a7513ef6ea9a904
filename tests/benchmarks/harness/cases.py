"""Cases in which one tenant loads a server, while its memory and another tenant's runs are watched.

    def many_runs(case):
        '''1,000 runs on a slow API'''
        flow = case.api.publish(flows.calls(1, case.slow_url(seconds=5)), flows.UNLIMITED)
        with case.measured():
            send_many(flow, 1000 * case.size)
            wait_for(case.site, "open_runs", 0)
        return "what happened, for the last column"

    def main(bench):
        run_cases(bench, [many_runs])

`--sizes 1 10` chooses the sizes, and `--cases many_runs` the cases.
"""

import multiprocessing
import statistics
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, paced, paced_until_told
from tests.benchmarks.harness.outside import started

CAP_MB = 1500
"""A server is killed past this, as a container's would be. The goal is to stay under 700."""
A_SECOND = 20
_COLUMNS = ["Case", "Size", "Peak MB", "CPU s", "Other's median, ms", "p99", "Failed", "Result"]


class Case:
    """`api` is the tenant that makes the load, and `size` multiplies it. The server is running."""

    def __init__(self, site, size, stack):
        self.site, self.size, self._stack = site, size, stack
        self.server = site.serve()
        self.api = stack.enter_context(site.tenant("Heavy"))
        other = stack.enter_context(site.tenant("Other"))
        flow = other.publish(flows.chain(10, flows.add_one), flows.UNLIMITED)
        self._post = delivery(flow, {"n": 0}, {"n": 10})
        paced(self._post, A_SECOND, 0.25)
        self.peak_mb, self.was_killed, self.latencies = 0, False, []
        self._cpu, self._service = {}, None

    @property
    def cpu_seconds(self):
        return sum(last - first for first, last in self._cpu.values())

    def slow_url(self, seconds=0, size=0):
        """An address that answers after `seconds`, with `size` bytes of JSON."""
        self._service = self._service or self._stack.enter_context(started("slow_service"))[0]
        return f"{self._service}/?seconds={seconds}&bytes={size}"

    def restart(self, **settings):
        """Inside `measured`, the other tenant's calls fail until the server is back."""
        self.server.stop()
        self.server = self.site.serve(**settings)

    @contextmanager
    def measured(self):
        """The other tenant calls from a process of its own, so the load's client is not timed."""
        spawning, stop = multiprocessing.get_context("spawn"), threading.Event()
        ours, theirs = spawning.Pipe()
        caller = spawning.Process(target=paced_until_told, args=(self._post, A_SECOND, theirs))
        watcher = threading.Thread(target=self._watch, args=[stop])
        caller.start()
        theirs.close()
        ours.recv()
        watcher.start()
        try:
            yield
        finally:
            ours.send("stop")
            stop.set()
            watcher.join()
            self.latencies += ours.recv()
            caller.join()

    def _watch(self, stop):
        while not stop.wait(0.05):
            for each in self.site.processes:
                if each.popen.returncode is None:
                    with suppress(psutil.NoSuchProcess):
                        self._sample(psutil.Process(each.popen.pid))

    def _sample(self, process):
        used = sum(process.cpu_times()[:2])
        self._cpu.setdefault(process.pid, [used, used])[1] = used
        megabytes = process.memory_info().rss / 1e6
        self.peak_mb = max(self.peak_mb, megabytes)
        if megabytes > CAP_MB:
            self.was_killed = True
            process.kill()

    def figures(self):
        answered = [seconds * 1000 for seconds in self.latencies if seconds is not None]
        marks = statistics.quantiles(answered * 2 or [0, 0], n=100, method="inclusive")
        failed = len(self.latencies) - len(answered)
        return [*map(figure, (self.peak_mb, self.cpu_seconds, marks[49], marks[98])), failed]


def _run(bench, load, size):
    with bench.site() as site, ExitStack() as stack:
        case = Case(site, size, stack)
        try:
            result = load(case)
        except (Exception, SystemExit):
            if not case.was_killed:
                raise
        result = f"killed past {CAP_MB:,} MB" if case.was_killed else result
    bench.clear()
    return [load.__doc__.splitlines()[0], size, *case.figures(), result or ""]


def run_cases(bench, loads):
    """Each is a function of a Case, and has a server of its own. Its docstring names it."""
    options = bench.options
    chosen = [load for load in loads if not options.cases or load.__name__ in options.cases]
    print_table(_COLUMNS, [_run(bench, load, size) for load in chosen for size in options.sizes])
