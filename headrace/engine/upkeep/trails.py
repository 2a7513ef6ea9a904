"""The settings `save_on` and `log`, applied to what is stored."""

from headrace.engine.runs import pruning
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.keeping import Keeping, keeping_in
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


def _keeping(ending: Ending) -> Keeping:
    return keeping_in(ending.version.graph.document, ending.run)


@after_run(lambda ending: pruning.is_due(_keeping(ending), ending.run))
async def prune_trail(engine: Engine, tx: Transaction, ending: Ending) -> None:
    await pruning.prune(tx, _keeping(ending), ending.run)
