"""Log lines, as text or JSON, with their run's id and without the settings' secrets."""

import json
import logging
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from headrace.base.log_context import RUN_ID
from headrace.base.scrubbing import Scrubber
from headrace.deploy.settings import Settings


def _secrets_in(settings: Settings) -> list[str]:
    found: list[str] = []
    for name, value in settings.model_dump().items():
        if name.endswith(("_key", "_token", "_secret")):
            found.append(str(value))
        elif name.endswith("_url") and value:
            url = urlsplit(value)
            found += [unquote(url.password or ""), *parse_qs(url.query).get("password", [])]
    return found


class LogFormatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json, self._scrubber = settings.log_format == "json", Scrubber()
        self._scrubber.add(*_secrets_in(settings))

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, run_id = self._scrubber.text(record.getMessage()), RUN_ID.get()
        traceback = record.exc_info and self._scrubber.text(self.formatException(record.exc_info))
        if not self._as_json:
            words = (time, record.levelname, run_id and f"run={run_id}", message)
            return " ".join(filter(None, words)) + (f"\n{traceback}" if traceback else "")
        line: dict[str, Any] = {"time": time, "level": record.levelname.lower()}
        line |= {"logger": record.name, "pid": record.process, "message": message}
        line |= {"run_id": run_id, "exception": traceback}
        return json.dumps({key: value for key, value in line.items() if value})


def set_up_logging(settings: Settings | None = None) -> None:
    """Libraries stay at `warning`: below it they log addresses, which may hold secrets."""
    settings = settings or Settings.model_construct()
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(settings))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("headrace").setLevel(level)
    # arq warns, with a traceback, of each hint that expired while the workers were busy.
    logging.getLogger("arq").setLevel(logging.ERROR)
    logging.captureWarnings(True)
