"""The platform's event `run.failed`."""

from headrace.engine.events import raise_event
from headrace.engine.firing.listeners import FAILURE
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.record import Context
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


def _is_news(ending: Ending) -> bool:
    """What the event itself set off does not raise it again, or handlers would feed each other."""
    return (
        ending.run.status == "error"
        and not ending.context.test
        and FAILURE not in ending.context.chain
    )


@after_run(_is_news)
async def announce_failure(engine: Engine, tx: Transaction, ending: Ending) -> None:
    run, scope = ending.run, ending.version.scope
    error = run.error and {key: getattr(run.error, key) for key in ("code", "message", "step")}
    payload = {
        "run_id": run.id,
        "flow": run.flow,
        "version": run.version,
        "title": run.title,
        "attempt": run.attempt,
        "error": error,
        "url": f"{scope.platform.base_url}{scope.path}/runs/{run.id}",
    }
    cause = Context(chain=ending.context.chain, restored=ending.context.restored)
    await raise_event(engine, tx, scope, "run.failed", payload, cause)
