"""What the steps that call a model share."""

from headrace.engine import calls
from headrace.engine.ai.asking import ask
from headrace.engine.ai.messages import Question, Reply
from headrace.engine.context import StepContext
from headrace.engine.usage.metering import Charge
from headrace.tenants.connections.declare import Lent
from headrace.tenants.connections.kinds.ai import Ai


async def ask_in(run: StepContext, lent: Lent[Ai], question: Question) -> Reply:
    await calls.wait_turn(run, lent, lent.settings.rate_limit)
    ledger = run.setting.ledger
    charge = Charge(ledger.version.flow, ledger.context.launchpad or "", run.agents)
    return await ask(lent, question, charge)
