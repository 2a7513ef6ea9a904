from functools import partial
from typing import Annotated, Literal

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from headrace.engine.sdk import (
    FIXED,
    MULTILINE,
    ChatApp,
    Client,
    Config,
    Hint,
    Json,
    Reply,
    StepContext,
    StepError,
    Text,
    data,
    step,
)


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


def _body(reply: Reply) -> dict[str, Json]:
    return reply.body if type(reply.body) is dict else {}


def _failure(app: ChatApp, reply: Reply) -> StepError | None:
    body = _body(reply)
    if (message := app.error_message(reply.status, body)) is None:
        return None
    failure = reply.failure or StepError(
        "bot_refused", "", outcome_unknown=app.succeeded(body) is None
    )
    failure.message = message
    if data.is_number(wait := app.retry_after(body)):
        failure.retry_after = max(failure.retry_after, float(wait))
    return failure


@step(
    group="Flows, agents and bots",
    icon="message-square",
    output=Output,
    example={"bot": "slack", "channel": "#alerts", "text": "The nightly sync is done."},
    writes=True,
    tracks_sending=True,
    detail={"transport": ("input.text",)},
    timeout_ms=30_000,
    policy=("no_retry_codes",),
)
async def send_channel_message(config: SendChannelMessage, run: StepContext) -> Json:
    """Post a message to Slack, Teams, Discord or Telegram."""
    app = (await run.connection(ChatApp, config.bot)).settings
    request = app.message_request(config.channel, config.text, config.markup)
    reply = await Client(run, check=partial(_failure, app)).write(request)
    sent_id = app.message_id(_body(reply))
    return {"status": app.success, "message_id": None if sent_id is None else data.to_text(sent_id)}
