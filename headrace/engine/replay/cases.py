"""Test cases: recordings as YAML files, kept beside their flows."""

from datetime import datetime
from decimal import Decimal

import msgspec

from headrace.base import data
from headrace.base.errors import Conflict, Invalid, TooLarge
from headrace.base.names import AGENT
from headrace.engine.flows.source import read_yaml, write_yaml
from headrace.engine.flows.versions import Versions
from headrace.engine.replay.loading import Recordings
from headrace.engine.replay.recording import Recording
from headrace.engine.replay.replaying import Replayer
from headrace.engine.runs.record import Run
from headrace.engine.sandbox.pool import Sandboxes
from headrace.tenants.scope import Scope

SUFFIX = ".case.yaml"
_MAX_BYTES = 1024 * 1024
_decode = msgspec.json.Decoder(Recording, float_hook=Decimal).decode


def file_name(flow: str, name: str) -> str:
    return f"{flow}.{name}{SUFFIX}"


async def case_of(versions: Versions, sandboxes: Sandboxes, scope: Scope, run: Run) -> Recording:
    """Refuses a run that would not pass as a case of its own version."""
    if run.open:
        raise Conflict("The run has not ended yet.", "run_open")
    if run.trigger == "step_test" or run.flow.startswith(AGENT):
        raise Conflict("Only a run of a whole flow can be a test case.", "not_replayable")
    recording = await Recordings(versions, scope).of(run)
    if len(data.encode(recording)) > _MAX_BYTES:
        raise TooLarge("The run is larger than a test case's limit of 1 MB.")
    own = Replayer((await versions.get(run.version_id)).graph, sandboxes, scope.tenant.id)
    for finding in (await own.replay(recording)).findings:
        raise Conflict(f"This run cannot be a test case. {finding.message}", "not_replayable")
    return recording


def write_case(recording: Recording) -> str:
    return write_yaml(data.decode(data.encode(recording)))


def read_case(raw: bytes) -> Recording:
    try:
        recording = _decode(data.encode(read_yaml(raw.decode("utf-8-sig"))))
        if datetime.fromisoformat(recording.run.queued_at).tzinfo is None:
            raise ValueError("run.queued_at has no zone")
    except ValueError as fault:
        raise Invalid(f"This is not a test case: {fault}.", "invalid_case") from None
    return recording
