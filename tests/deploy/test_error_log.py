"""The check that fails a test when one of its processes logs an error."""

import logging

import pytest

from headrace.deploy.logs import LogFormatter
from headrace.deploy.settings import Settings


def log_line(log_format, level, message):
    record = logging.makeLogRecord({"levelname": level, "msg": message})
    return LogFormatter(Settings.model_construct(log_format=log_format)).format(record) + "\n"


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_any_error_of_another_process_fails_unless_it_is_expected(error_log, tmp_path, log_format):
    error_log.watch(path := tmp_path / "process.log")
    error_log.expect("planned")
    records = [("WARNING", "an ERROR in words"), ("ERROR", "planned"), ("ERROR", "Oh\nsurprise")]
    path.write_text("".join(log_line(log_format, *record) for record in records))
    with pytest.raises(AssertionError, match="surprise") as failure:
        error_log.check()
    assert "planned" not in str(failure.value) and "in words" not in str(failure.value)


def test_an_error_in_the_tests_own_process_fails_too(error_log):
    logging.getLogger("headrace").error("surprise")
    with pytest.raises(AssertionError, match="surprise"):
        error_log.check()
