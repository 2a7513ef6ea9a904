from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.names import digest
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config, Seconds, trimmed_key
from headrace.engine.declarations.outcomes import Changes, Result
from headrace.engine.declarations.registry import Raw, step
from headrace.engine.runs.context import StepContext

if TYPE_CHECKING:
    from headrace.base.database import Transaction

DEFAULT_WITHIN = 86400


def _not_empty(key: Json) -> Json:
    if trimmed_key(key) in (None, "", [], {}):
        raise ValueError("The key is empty, so unrelated runs would count as duplicates")
    return key


class Dedupe(Config):
    key: Annotated[Json, AfterValidator(_not_empty)]
    """What must not come twice, such as an order's id. A list makes one key of several values."""
    within: Annotated[Seconds, Field(gt=0, le=366 * 86400)] = DEFAULT_WITHIN
    """How long the key is remembered, from when it first came."""
    renew: StrictBool = False
    """Count `within` from when the key last came. Switch it on when you poll a list."""


class Output(TypedDict):
    duplicate: bool
    first_run: str
    expires_at: str
    fingerprint: str


def _pinned(raw: Raw, output: Json) -> Result:
    repeated = type(output) is dict and output.get("duplicate") is True
    return Result(output, "duplicate" if repeated else "done")


async def _free(tx: "Transaction", run_id: str, outputs: list[Json]) -> None:
    from headrace.features.state import dedupe_keys

    await dedupe_keys.free(tx, run_id, [bytes.fromhex(output["fingerprint"]) for output in outputs])


@step(
    group="Utilities",
    also="remove duplicates",
    icon="copy-slash",
    outlets=("done", "duplicate"),
    output=Output,
    example={"key": "{{ $.trigger.id }}", "within": "24h"},
    commits=True,
    harmless=lambda raw: True,
    free=_free,
    pinned=_pinned,
)
async def dedupe(config: Dedupe, run: StepContext) -> Output | Result:
    """Let a key through once. A repeat takes `duplicate`; if that is not connected, it ends the
    run as `duplicate`, or in a Loop is passed over."""
    from headrace.features.state import dedupe_keys

    writer, node, own = run.setting.writer, run.task.node, run.idempotency_key
    prefix = f"{writer.version.flow_id}/{node.id}/{writer.context.test}/"
    name, untrimmed = (
        digest(prefix + data.to_text(key)) for key in (trimmed_key(config.key), config.key)
    )
    # A key that was stored before keys were trimmed holds until it expires.
    if untrimmed != name and await dedupe_keys.is_held(run.tx, untrimmed):
        name = untrimmed
    held = await dedupe_keys.take(
        run.tx, name, run.setting.run_id, own, config.within, config.renew
    )
    output = Output(
        duplicate=held["holder"] != own,
        first_run=held["run_id"],
        expires_at=iso(held["expires_at"]),
        fingerprint=name.hex(),
    )
    if not output["duplicate"]:
        return output
    if "duplicate" in node.connected:
        return Result(output, "duplicate")
    if node.loops:
        return Result(output, "duplicate", Changes(drop=True))
    message = f"The run {held['run_id']} had the same key."
    return Result(output, "duplicate", Changes(mark="duplicate", end=message))
