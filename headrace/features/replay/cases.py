"""Turns a run into a test case. Cases get committed, so likely credentials are masked."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid, TooLarge
from headrace.base.names import AGENT
from headrace.base.offload import run_in_thread
from headrace.base.scrubbing import Scrubber, can_mask, is_credential
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Run
from headrace.engine.sandbox.pool import Sandboxes
from headrace.features.replay.loading import Recordings
from headrace.features.replay.recording import Recording, recording_from
from headrace.features.replay.replayer import Replayer
from headrace.tenants.scope import Scope
from headrace.tenants.variables.store import values_of

_MAX_BYTES = 1024 * 1024


async def case_of(engine: Engine, scope: Scope, run: Run) -> Recording:
    """Raises Conflict if the case would not pass against the run's own version."""
    if run.open:
        raise Conflict("The run has not ended yet.", "run_open")
    if run.trigger == "step_test" or run.flow.startswith(AGENT):
        raise Conflict("Only a run of a whole flow can be a test case.", "not_replayable")
    recording = await Recordings(engine.versions, scope).of(run)
    if len(data.encode(recording)) > _MAX_BYTES:
        raise TooLarge("The run is larger than a test case's limit of 1 MB.")
    graph = (await engine.versions.get(run.version_id)).graph
    replayer = Replayer(graph, engine.platform.service(Sandboxes), scope.tenant.id)
    for finding in (await replayer.replay(recording)).findings:
        raise Conflict(f"This run cannot be a test case. {finding.message}", "not_replayable")
    return await _mask_credentials(recording, replayer, await values_of(scope))


_MAX_CANDIDATES, _MIN_LENGTH = 50, 8
_COOKIE = re.compile(r"(?:^|, *)[^=;,\s]+=([^;,]+)")


def _credential_values(value: Json, name: str = "") -> Iterator[str]:
    """Yield the strings whose key looks like the name of a credential."""
    if type(value) is dict:
        for key, item in value.items():
            yield from _credential_values(item, key)
    elif type(value) is list:
        for item in value:
            yield from _credential_values(item, name)
    elif type(value) is str and is_credential(name := name.lower()):
        yield from _COOKIE.findall(value) if name == "set-cookie" else [value]


def _candidates(recording: Recording, variables: dict[str, Json]) -> list[str]:
    recorded = recording.variables
    outputs = [step.call.output for step in recording.steps if step.call]
    removed = [v for name, v in recorded.items() if name not in variables and type(v) is str]
    parts = [recording.request, recorded, recording.payload, recording.mocks, outputs]
    found = dict.fromkeys([*removed, *_credential_values(parts)])
    maskable = (text for text in found if len(text) >= _MIN_LENGTH and can_mask(text))
    return list(islice(maskable, _MAX_CANDIDATES))


def _masked(recording: Recording, texts: list[str]) -> Recording | None:
    scrubber = Scrubber()
    scrubber.add(*texts)
    try:
        return recording_from(scrubber.value(data.decode(data.encode(recording))))
    except Invalid:
        return None


async def _mask_credentials(
    recording: Recording, replayer: Replayer, variables: dict[str, Json]
) -> Recording:
    """Mask each likely credential everywhere, unless the run then replays differently on its own
    version. A recorded Variable that is not among today's `variables` may have become a secret."""
    tenant_id = replayer.tenant_id
    candidates = await run_in_thread(
        tenant_id, "values", partial(_candidates, recording, variables)
    )
    batches = [candidates] if candidates else []
    while batches:
        texts = batches.pop()
        masked = await run_in_thread(tenant_id, "values", partial(_masked, recording, texts))
        if masked and not (await replayer.replay(masked)).findings:
            recording = masked
        elif half := len(texts) // 2:
            batches += [texts[:half], texts[half:]]
    return recording
