from typing import Annotated, Literal

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.fields import FIXED, MULTILINE, Config, Hint, Text
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.engine.sdk.client import changed_nothing, send


class SendChannelMessage(Config):
    bot: Annotated[str, Hint(fixed=True, names="bot")]
    """The Bot that sends it."""
    channel: Text | None = None
    """A Slack channel or a Telegram chat, if not the Bot's own. A Teams or Discord Bot always
    posts to its webhook's channel."""
    text: Annotated[Text, Field(min_length=1), MULTILINE]
    """The message. It is shown as it is, and its markup pings nobody."""
    markup: Annotated[StrictBool, FIXED] = False
    """Let the service read formatting, links and mentions in the text, and in the values written
    into it."""


class Output(TypedDict):
    status: Literal["sent", "accepted"]
    message_id: str | None


@step(
    group="Flows, agents and bots",
    icon="message-square",
    output=Output,
    example={"bot": "slack", "channel": "#alerts", "text": "The nightly sync is done."},
    writes=True,
    detail={"transport": ("input.text",)},
    timeout_ms=30_000,
    policy=("no_retry_codes",),
)
async def send_channel_message(config: SendChannelMessage, run: StepContext) -> Json:
    """Post a message to Slack, Teams, Discord or Telegram."""
    from headrace.features.bots.services import refusal
    from headrace.features.bots.store import open_bot
    from headrace.features.bots.tables import Bot

    run.unsent = True
    service = open_bot(run.scope, await run.load(Bot, config.bot), run.scrubber)
    reply = await send(run, service.message(config.channel, config.text, config.markup))
    said = reply.body if type(reply.body) is dict else {}
    if words := refusal(service, reply.status, said):
        changed_nothing(run, reply)
        failure = reply.failure or StepError(
            "bot_refused", "", doubtful=service.is_done(said) is None
        )
        failure.message, failure.output = words, {"status_code": reply.status}
        if data.is_number(wait := service.retry_after(said)):
            failure.retry_after = max(failure.retry_after, float(wait))
        raise failure
    made = service.message_id(said)
    return {"status": service.success, "message_id": None if made is None else data.to_text(made)}
