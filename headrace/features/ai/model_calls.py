"""One call to a model: counted before it is sent, priced when it is answered, and judged."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from headrace.base.errors import Refusal
from headrace.base.offload import compute
from headrace.engine.declarations.outcomes import StepError
from headrace.features.ai import schemas
from headrace.features.ai.connection import Ai, error_in
from headrace.features.ai.messages import Question, Reply, Said
from headrace.features.usage import limits
from headrace.features.usage.metering import Charge, Meter
from headrace.tenants.connections.kinds import OpenConnection

if TYPE_CHECKING:
    from headrace.features.ai.transport import GuardedTransport

    Converse = Callable[[GuardedTransport, str, Question], Awaitable[Said]]

_PASSING = (408, 409, 425, 429)
_FROM_A_PROXY = (502, 504, 524)
"""The model behind the proxy may have done the work, and billed it."""
_OUT_OF_CREDIT = (b"insufficient_quota", b"enforced_spend_limit_reached")
_UNFINISHED = {
    "cut_off": "The answer was cut off at the limit on tokens. Raise max_tokens, or ask for less.",
    "refused": "The model declined to answer.",
    "unfinished": "The model stopped before its answer was finished.",
}


def _import_protocol(name: str) -> tuple["Converse", type["GuardedTransport"]]:
    """Import the one SDK that is needed. An idle server loads neither."""
    from headrace.features.ai.transport import GuardedTransport

    if name == "anthropic":
        from headrace.features.ai.anthropic import converse
    else:
        from headrace.features.ai.openai import converse
    return converse, GuardedTransport


def model_for(lent: OpenConnection[Ai], model: str | None) -> str:
    if model := model or lent.settings.model:
        return model
    message = f"Name a model, or give the Connection '{lent.slug}' a default model."
    raise StepError("no_model", message)


async def ask(lent: OpenConnection[Ai], question: Question, charge: Charge) -> Reply:
    """Gives a finished answer, or raises StepError. If an answer came, the error's output has its
    `text` and `usage`. Nothing is tried twice, and the time limit is the caller's."""
    model = model_for(lent, question.model)
    if question.schema:
        system = f"{question.system}\n\n{schemas.instruction(question.schema)}".lstrip()
        question = replace(question, system=system)
    # An SDK takes a second to import, which would hold up every other run.
    converse, line_to = await asyncio.to_thread(_import_protocol, lent.settings.protocol)
    price, limit = lent.settings.price_of(model), await limits.admit(lent.scope, charge.agents)
    if limit and not price:
        message = f"{limit} needs a price for '{model}' on the Connection '{lent.slug}'."
        raise StepError("ai_price_unknown", message)
    line, meter = line_to(lent), Meter(lent.scope, charge, model)
    said: Said | None = None
    await meter.begin()
    try:
        said = await converse(line, model, question)
    except Exception as fault:
        if not (line.fault or line.answer):
            raise
        raise _failure(line, lent) from fault
    finally:
        if said and said.tokens:
            cost = price.cost_of(said.tokens) if price else None
            await asyncio.shield(meter.settle(said.tokens, cost))
        elif not _may_be_billed(line):
            await asyncio.shield(meter.take_back())
    assert said is not None
    reply = Reply(said.message, None, meter.usage)
    if limit and not said.tokens and price and (price.input or price.output):
        message = f"{limit} cannot be kept, because the server does not say what a call used."
        raise StepError("ai_price_unknown", message, reply.output())
    return await compute(lent.scope.tenant.id, _judged, said, question, reply, lent)


def _may_be_billed(line: "GuardedTransport") -> bool:
    if line.answer:
        return line.answer.status < 300 or line.answer.status in _FROM_A_PROXY
    return line.sent


def _failure(line: "GuardedTransport", lent: OpenConnection[Ai]) -> StepError:
    if fault := line.fault:
        return StepError(fault.code, fault.message, retry=fault.passing)
    answer = line.answer
    assert answer is not None
    status, error = answer.status, error_in(answer.body()[0])
    words = lent.scrubber.text(str(error.get("message", "")))[:600]
    if status < 300:
        message = f"The answer is not a model's. {words or 'Check the address and the protocol.'}"
        return StepError("invalid_response", message, retry=bool(words))
    message = f"The model server answered with status {status}. {words}".strip()
    if status == 402 or any(code in answer.content for code in _OUT_OF_CREDIT):
        return StepError("ai_out_of_credit", message, response_code=status)
    return StepError(
        "http_status",
        message,
        retry=status in _PASSING or status >= 500,
        retry_after=answer.retry_after(lent.scope.platform.clock.now()),
        response_code=status,
    )


def _judged(said: Said, question: Question, reply: Reply, lent: OpenConnection[Ai]) -> Reply:
    message = reply.message
    message.text = lent.scrubber.text(message.text)
    if said.ending != "finished":
        retry = said.ending == "unfinished"
        raise StepError(f"ai_{said.ending}", _UNFINISHED[said.ending], reply.output(), retry=retry)
    if message.calls and question.tools:
        return reply
    if not message.text.strip():
        raise StepError(
            "ai_empty_answer", "The model's answer is empty.", reply.output(), retry=True
        )
    message.calls = []
    try:
        reply.data = question.schema and schemas.value_in(message.text, question.schema)
    except Refusal as refusal:
        raise StepError(refusal.code, refusal.message, reply.output(), retry=True) from None
    return reply
