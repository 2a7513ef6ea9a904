"""What a run is started with, and where that puts it in the queue."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.base.names import digest
from headrace.engine.declarations.fields import trimmed_key
from headrace.engine.expressions.env import Env
from headrace.engine.flows.flow_hooks import LIMIT_EXEMPT_TRIGGERS
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.settings import PRIORITIES
from headrace.engine.flows.versions import Target, Version
from headrace.engine.runs.record import Context, Run
from headrace.tenants.scope import Scope

_MAX_TITLE = 200


@dataclass(slots=True)
class RunRequest:
    trigger: str
    """How it was started: a trigger's type, `test`, `subflow`, or a name that a feature gives."""
    payload: Json
    context: Context = field(default_factory=Context)
    key: str | None = None
    """The sender's idempotency key."""
    parent_id: str | None = None
    key_only: bool = False
    """Whether a repeated key is a repeat even with another payload."""
    fingerprint: bytes | None = None
    """What a repeat must match, where the payload alone cannot tell."""

    def stored_key(self, version: Version) -> bytes:
        return digest(f"{version.flow_id}/{self.trigger}/{self.key}")

    def env(self, now: float) -> Env:
        """For expressions that are evaluated before the run exists."""
        return Env({"trigger": self.payload, "request": self.context.request}, lambda: now)


def person_of(scope: Scope) -> str | None:
    return scope.person.id if scope.person and not scope.token else None


def by_hand(scope: Scope, **more: Any) -> Context:
    """The context of a run that a person or a token starts."""
    caller = {"email": scope.person.email} if scope.person else {}
    if scope.token:
        caller["token"] = scope.token.name
    return Context(caller=caller | {"tags": []}, person=person_of(scope), **more)


def place_again(target: Target, own: Version, launch: RunRequest, now: float) -> dict[str, Any]:
    """For a retry on the version `own`. It queues by today's settings, and by its own version's
    key only if today's orders nothing or its payload lacks that key."""
    if target.version.graph.settings.run_type.mode == "ordered":
        with suppress(Invalid):
            return _place_of(target, target.version.graph, launch, now) | {"version_id": own.id}
    return _place_of(target, own.graph, launch, now) | {"version_id": own.id}


def _place_of(target: Target, keyed: Graph, launch: RunRequest, now: float) -> dict[str, Any]:
    """The values for a run's row of open work."""
    version = target.version
    graph, key = version.graph, None
    if keyed.run_key and version.number and not launch.context.refusal:
        key = digest(data.to_text(key_of(keyed, launch, now)))
    limited = graph.document.limit is not None and launch.trigger not in LIMIT_EXEMPT_TRIGGERS
    gated = version.number is not None and (target.paused or limited or key is not None)
    place = {
        "tenant_id": version.scope.tenant.id,
        "flow_id": version.flow_id,
        "version_id": version.id,
        "priority": PRIORITIES.index(graph.settings.priority),
        "gated": gated,
        "run_key": key,
        "state": "held" if gated else "ready",
    }
    if key and keyed.settings.run_type.mode == "ordered":
        place.update(state="blocked", ordered=True)
    return place


def key_of(graph: Graph, launch: RunRequest, now: float) -> Json:
    try:
        key = graph.run_key and trimmed_key(graph.run_key(launch.env(now)))
        cause = f"{graph.settings.run_type.key} is {'null' if key is None else 'empty'}."
    except Refusal as refusal:
        key, cause = None, refusal.message
    if key is None or key == "":
        raise Invalid(f"This flow needs a key in each payload. {cause}", "missing_key")
    return key


def build_row(target: Target, run: Run, launch: RunRequest) -> dict[str, Any]:
    """The values for a run's first commit."""
    version, payload = target.version, data.encode(launch.payload)
    new_row = _place_of(target, version.graph, launch, run.queued_at)
    new_row.update(
        stamp=target.stamp,
        trigger=launch.trigger,
        parent_id=launch.parent_id,
        launchpad_id=launch.context.launchpad,
        title=None,
        queued_at=run.queued_at,
        context=data.encode(launch.context),
        payload=payload,
    )
    if version.graph.run_title:
        # A run is not refused for want of a title.
        with suppress(Refusal):
            title = data.to_text(version.graph.run_title(launch.env(run.queued_at)))
            new_row["title"] = run.title = " ".join(title[:_MAX_TITLE].replace("\0", " ").split())
    if launch.key:
        new_row["key"] = launch.stored_key(version)
        new_row["fingerprint"] = (
            b"" if launch.key_only else launch.fingerprint or digest(payload.decode())
        )
    return new_row
