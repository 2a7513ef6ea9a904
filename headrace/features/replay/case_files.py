"""Test cases as files: `orders.large.case.yaml` tests the `orders.yaml` beside it."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path

import msgspec

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, NotFound
from headrace.base.yaml.reader import read_yaml
from headrace.base.yaml.writer import write_yaml
from headrace.features.replay import CASE
from headrace.features.replay.recording import Recording

_decode = msgspec.json.Decoder(Recording, float_hook=Decimal).decode


def file_name(flow: str, name: str) -> str:
    return f"{flow}.{name}{CASE}"


def flow_file_of(case: Path) -> Path:
    flow = case.name.removesuffix(CASE).rsplit(".", 1)[0]
    for ending in ("yaml", "yml", "json"):
        if (file := case.with_name(f"{flow}.{ending}")).is_file():
            return file
    raise NotFound(f"There is no {flow}.yaml beside it.")


def write_case(recording: Recording) -> str:
    return write_yaml(data.decode(data.encode(recording)))


def read_case(raw: bytes) -> Recording:
    try:
        return recording_from(read_yaml(raw.decode("utf-8-sig")))
    except UnicodeError as fault:
        raise Invalid(f"The case is not UTF-8 text: {fault}.", "invalid_case") from None


def recording_from(value: Json) -> Recording:
    try:
        recording = _decode(data.encode(value))
        if datetime.fromisoformat(recording.run.queued_at).tzinfo is None:
            raise ValueError("run.queued_at has no zone")
    except ValueError as fault:
        raise Invalid(f"This is not a test case: {fault}.", "invalid_case") from None
    return recording
