"""What the steps that call a model share."""

from headrace.engine.runs.context import StepContext
from headrace.engine.sdk import wait_for_rate_limit
from headrace.features.ai.connection import Ai
from headrace.features.ai.messages import Question, Reply
from headrace.features.ai.model_calls import ask
from headrace.features.usage.metering import Charge
from headrace.tenants.connections.kinds import OpenConnection


async def ask_in(run: StepContext, lent: OpenConnection[Ai], question: Question) -> Reply:
    await wait_for_rate_limit(run, lent, lent.settings.rate_limit)
    writer = run.setting.writer
    charge = Charge(writer.version.flow, writer.context.launchpad or "", run.agents)
    return await ask(lent, question, charge)
