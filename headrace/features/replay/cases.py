"""Turns a run into a test case. Cases get committed, so likely credentials are masked."""

from headrace.base import data
from headrace.base.errors import Conflict, TooLarge
from headrace.base.names import AGENT
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Run
from headrace.engine.sandbox.pool import Sandboxes
from headrace.features.replay.credentials import mask_credentials
from headrace.features.replay.loading import Recordings
from headrace.features.replay.recording import Recording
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
    return await mask_credentials(recording, replayer, await values_of(scope))
