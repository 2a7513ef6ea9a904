"""Finds ERROR records in the logs of the processes that tests start, and in the test's own."""

import logging
import re
from pathlib import Path

_RECORD_START = re.compile(r'^(?=\d{4}-\d\d-\d\dT\S+ [A-Z]+ |\{"time": )', re.MULTILINE)
_IS_ERROR = re.compile(r'\S+ (ERROR|CRITICAL) |\{"time": "\S+", "level": "(error|critical)"')
_MAIL_SERVER = "mail.log"
"""The stand-in mail server's logger. It reports a client that rightly refuses its certificate."""


class ErrorLog(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self._offsets: dict[Path, int] = {}
        self._records: list[str] = []
        self._expected: list[str] = []

    def watch(self, path):
        """Read this log file from now on."""
        self._offsets.setdefault(path, path.stat().st_size if path.exists() else 0)

    def scan(self, output):
        """Take the errors, with their tracebacks, from what a process wrote."""
        self._records += filter(_IS_ERROR.match, _RECORD_START.split(output))

    def emit(self, record):
        if record.name != _MAIL_SERVER:
            self._records.append(f"{record.name} {self.format(record)}")

    def expect(self, pattern):
        """Errors that match this regular expression do not fail the current test."""
        self._expected.append(pattern)

    def matching(self, pattern):
        """The errors of the current test, so far, that match."""
        self._read_files()
        return [record for record in self._records if re.search(pattern, record)]

    def check(self):
        """Fails if an error was logged that is not expected. Each is reported once."""
        __tracebackhide__ = True
        self._read_files()
        unexpected = [each for each in self._records if not self._is_expected(each)]
        self._records = [each for each in self._records if each not in unexpected]
        if unexpected:
            advice = "An error was logged. If it is meant, call `error_log.expect(pattern)`."
            raise AssertionError("\n".join([advice, *unexpected[:10]]))

    def end_test(self):
        try:
            self.check()
        finally:
            self._records, self._expected = [], []

    def _is_expected(self, record):
        return any(re.search(pattern, record) for pattern in self._expected)

    def _read_files(self):
        for path, offset in list(self._offsets.items()):
            if not path.exists() or path.stat().st_size <= offset:
                continue
            with path.open("rb") as file:
                file.seek(offset)
                written = file.read()
            whole_lines = written[: written.rfind(b"\n") + 1]
            self._offsets[path] += len(whole_lines)
            self.scan(whole_lines.decode(errors="replace"))


ERROR_LOG = ErrorLog()
