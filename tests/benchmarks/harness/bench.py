"""What a benchmark is given: the options, fresh embedded servers, and sites on them."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from headrace.deploy.embedded import embedded
from tests.support.servers import Site, query


class Bench:
    def __init__(self, options, folder, urls):
        self.options, self.folder, self.urls = options, folder, urls
        self.postgres, self.redis = (
            int((folder / f"{name}.lock").read_text()) for name in ("postgres", "redis")
        )

    @contextmanager
    def site(self, **settings):
        """A Site with no process yet, as the `new_site` fixture gives."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        with closing(Site(self.urls, folder, **settings)) as site:
            yield site

    def pids(self, site):
        """The roots of every process tree that works for a site."""
        live = [each.popen.pid for each in site.processes if each.popen.poll() is None]
        return [*live, self.postgres, self.redis]

    def clear(self):
        """Drop the databases, so that their vacuuming is not charged to what is measured next."""
        url = self.urls["postgres"]
        made = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'"
        for (name,) in query(url, made):
            query(url, f"DROP DATABASE {name} WITH (FORCE)")
        query(url, "CHECKPOINT")


@contextmanager
def open_bench(options):
    with (
        tempfile.TemporaryDirectory(prefix="headrace-bench-") as folder,
        embedded(Path(folder), postgres=True, redis=True) as urls,
    ):
        yield Bench(options, Path(folder), urls)


def print_table(header, rows):
    """As Markdown, in even columns."""
    lines = [[str(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for first, *rest in lines:
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]), "|")


def figure(number):
    """About three significant digits."""
    return f"{number:,.{0 if number >= 100 else 1 if number >= 10 else 2}f}"
