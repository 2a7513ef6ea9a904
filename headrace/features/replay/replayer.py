"""Replays one recording against one flow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.offload import compute, run_in_thread
from headrace.engine.declarations.registry import trigger_types
from headrace.engine.declarations.trigger_config import TriggerConfig
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.versions import Target, Version
from headrace.engine.runs.journal.writer import RunWriter
from headrace.engine.runs.requests import RunRequest, key_of
from headrace.engine.runs.screening import screen
from headrace.engine.sandbox.pool import Sandboxes
from headrace.features.replay import findings
from headrace.features.replay.findings import Finding
from headrace.features.replay.isolation import isolated_writer
from headrace.features.replay.player import Player
from headrace.features.replay.recording import (
    UNFINISHED,
    Recording,
    not_run,
    setting_changed,
    settings_of,
    steps_of,
    trigger_source,
)

T = TypeVar("T")

_MAX_INLINE_STEPS = 500
"""Comparing more steps than this would block the event loop, so it is done in a thread."""


async def in_thread_if(large: bool, tenant_id: str, work: Callable[[], T]) -> T:
    return await run_in_thread(tenant_id, "values", work) if large else work()


@dataclass(slots=True)
class ReplayResult:
    findings: list[Finding]
    recording: Recording | None = None
    """A recording of the replay itself, if it differs and nothing about it is unknown."""


@dataclass(slots=True)
class Replayer:
    graph: Graph
    sandboxes: Sandboxes
    tenant_id: str = ""
    variables: dict[str, Json] = field(default_factory=dict)
    """Values for the Solution's Variables that a recording lacks."""
    _trigger: TriggerConfig = field(init=False)

    def __post_init__(self) -> None:
        trigger = self.graph.document.trigger
        self._trigger = trigger_types()[trigger.type].config.model_validate(trigger.config)

    async def replay(self, recording: Recording) -> ReplayResult:
        if recording.missing:
            return ReplayResult([Finding("unknown", recording.missing)])
        writer = isolated_writer(
            self.graph, recording, self.variables, self.sandboxes, self.tenant_id
        )
        try:
            payload = await compute(self.tenant_id, self._apply_trigger, writer, recording)
        except Refusal as refusal:
            message = f"The run would not start. {refusal.message}"
            return ReplayResult([Finding("path", message, "trigger")])
        player = Player(writer, recording, payload)
        await player.drive()
        large = len(recording.steps) + len(player.journal.entries) > _MAX_INLINE_STEPS
        return await in_thread_if(large, self.tenant_id, lambda: self._compare(recording, player))

    def _apply_trigger(self, writer: RunWriter, recording: Recording) -> Json:
        """Apply the trigger's checks, and return the payload that the run would start with."""
        graph, trigger, original = self.graph, recording.run.trigger, writer.version
        if trigger in trigger_types() and trigger not in ("manual", graph.document.trigger.type):
            raise Refusal(f"The flow no longer has a {trigger} trigger.")
        version = Version("", None, "", original.flow, original.scope, graph, self._trigger)
        payload = recording.payload
        if trigger == "form" and type(payload) is dict:
            names = {each.name for each in self._trigger.payload_fields}
            payload = {name: value for name, value in payload.items() if name in names}
        request = RunRequest(trigger, payload, writer.context)
        screened = screen(
            Target(version, None, True, False), request, original.scope.platform.clock
        )
        if screened is None:
            raise Refusal("The trigger's 'when' is false.")
        if refusal := screened.context.refusal:
            raise Refusal(refusal.message.partition(" No step ran.")[0])
        if graph.run_key and recording.run.version:
            key_of(graph, screened, writer.run.queued_at)
        return screened.payload

    def _compare(self, recorded: Recording, player: Player) -> ReplayResult:
        graph, walk, entries = self.graph, player.state.walk, player.journal.entries
        replayed = replace(
            recorded, steps=steps_of(graph, entries), status=walk.status, error=walk.error
        )
        replayed.response, unknowns = walk.response, list(self._unknowns(recorded, player))
        replayed.trigger = trigger_source(self._trigger, graph, recorded.run)
        skipped = {(e.step, e.iteration) for e in entries if e.status == "skipped"}
        found = [
            *findings.compare_triggers(recorded, replayed),
            *findings.compare_steps(graph, recorded, replayed, None if walk.over else skipped),
            *findings.compare_outcomes(graph, recorded, replayed, walk.over),
            *unknowns,
        ]
        if not found or any(finding.kind == "unknown" for finding in found):
            return ReplayResult(found)
        replayed.not_run, replayed.settings = not_run(graph, replayed.steps), settings_of(graph)
        return ReplayResult(found, replayed)

    def _unknowns(self, recorded: Recording, player: Player) -> Iterator[Finding]:
        over = player.state.walk.over
        unfinished = {s.key for s in recorded.steps if s.took == UNFINISHED} if over else set()
        for key, cause in player.unanswered.items():
            if key not in unfinished:
                yield findings.missing_result(key, cause)
        failed = recorded.run.attempt > 1 or recorded.status == "error"
        if failed and setting_changed(recorded, self.graph, "auto_retry"):
            yield Finding("unknown", "The run failed at least once, and 'auto_retry' has changed.")
