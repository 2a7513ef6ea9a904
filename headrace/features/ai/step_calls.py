"""What the steps that call a model share."""

from headrace.engine.sdk import StepContext, wait_for_rate_limit
from headrace.features.ai.connection import Ai
from headrace.features.ai.messages import Question, Reply
from headrace.features.ai.model_calls import ask
from headrace.features.usage.metering import Charge
from headrace.tenants.connections.kinds import OpenConnection


async def ask_in(run: StepContext, connection: OpenConnection[Ai], request: Question) -> Reply:
    """Call the model from a step, within the Connection's rate limit, and charge the flow."""
    await wait_for_rate_limit(run, connection, connection.settings.rate_limit)
    writer = run.shared.writer
    charge = Charge(writer.version.flow, writer.context.launchpad or "", run.budget_runs)
    return await ask(connection, request, charge)
