"""What each chat service wants in a message, and what its answers mean."""

import html
import re
from collections.abc import Iterator
from typing import Annotated, ClassVar
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field, SecretStr

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.network.messages import Request, origin_of
from headrace.tenants.connections.http import BaseAddress
from headrace.tenants.connections.kinds import SecretLine, SettingsModel


def _webhook(url: SecretStr) -> SecretStr:
    if origin_of(url.get_secret_value()) is None:
        raise ValueError("This must be the webhook's whole address, from https:// on")
    return url


def _path_safe(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[0-9]+:[\w-]+", token.get_secret_value(), re.ASCII):
        raise ValueError("A Telegram token is digits, a colon, and then letters and digits")
    return token


def _check_length(text: str, limit: int, service: str) -> None:
    """In UTF-16 units, the strictest way that a service may count."""
    if (length := len(text.encode("utf-16-le")) // 2) > limit:
        message = f"The text has {length:,} characters, and {service} takes {limit:,}."
        raise Invalid(f"{message} Shorten it, as with truncate().", "message_too_long")


class Service(SettingsModel):
    kind: ClassVar[str]
    title: ClassVar[str]
    icon: ClassVar[str]
    tested: ClassVar[str] = "Tries the saved credentials, and sends no message."
    success: ClassVar[str] = "sent"

    def secrets(self) -> Iterator[str]:
        """The credentials, and each part of one that is enough to use it."""
        raise NotImplementedError

    def message(self, channel: str | None, text: str, markup: bool) -> Request:
        raise NotImplementedError

    def probe(self) -> Request:
        """What Test sends."""
        raise NotImplementedError

    def is_done(self, said: dict[str, Json]) -> bool | None:
        """Of a 2xx answer. None if it is not this service's kind of answer."""
        return ok if type(ok := said.get("ok")) is bool else None

    def complaint(self, said: dict[str, Json]) -> Json:
        raise NotImplementedError

    def retry_after(self, said: dict[str, Json]) -> Json:
        return said.get("retry_after")

    def message_id(self, said: dict[str, Json]) -> Json:
        return said.get("id")


class WithToken(Service):
    token: SecretLine
    channel: Annotated[str, Field(max_length=200)] = ""

    def secrets(self) -> Iterator[str]:
        yield (token := self.token.get_secret_value())
        yield token.rpartition(":")[2]

    def channel_for(self, given: str | None) -> str:
        if not (channel := (self.channel if given is None else given).strip()):
            raise Invalid("channel: Name one here, or give the Bot one.", "invalid_input")
        return channel


class WithWebhook(Service):
    webhook_url: Annotated[SecretLine, AfterValidator(_webhook), Field(title="Webhook URL")]
    """Whoever has this address can post, so it is kept as a secret."""

    def secrets(self) -> Iterator[str]:
        yield (url := self.webhook_url.get_secret_value())
        parts = urlsplit(url)
        yield from parse_qs(parts.query).get("sig") or [parts.path.rstrip("/").rpartition("/")[2]]

    def post(self, channel: str | None, body: Json) -> Request:
        if channel:
            message = f"channel: A {self.title} Bot posts to its webhook's channel. Leave this out."
            raise Invalid(message, "invalid_input")
        return Request("POST", self.webhook_url.get_secret_value(), body=body)


class Slack(WithToken):
    """A Slack app's bot token, with the scope chat:write."""

    kind: ClassVar[str] = "slack"
    title: ClassVar[str] = "Slack"
    icon: ClassVar[str] = "hash"

    token: SecretLine
    """The bot token, which starts with `xoxb-`."""
    channel: Annotated[str, Field(max_length=200, examples=["#alerts"])] = ""
    """Where a step that names no channel posts."""
    url: Annotated[BaseAddress, Field(title="API address")] = "https://slack.com/api"

    def _call(self, method: str, body: Json) -> Request:
        headers = {
            "authorization": f"Bearer {self.token.get_secret_value()}",
            "content-type": "application/json; charset=utf-8",
        }
        return Request("POST", f"{self.url.rstrip('/')}/{method}", {}, headers, body)

    def message(self, channel: str | None, text: str, markup: bool) -> Request:
        text = text if markup else html.escape(text, quote=False)
        _check_length(text, 40_000, self.title)
        body = {"channel": self.channel_for(channel), "text": text, "mrkdwn": markup}
        return self._call("chat.postMessage", body)

    def probe(self) -> Request:
        return self._call("auth.test", {})

    def complaint(self, said: dict[str, Json]) -> Json:
        if (error := said.get("error")) in ("not_in_channel", "channel_not_found"):
            return f"{error}. Check the channel's name, and invite the app to it"
        return error

    def is_done(self, said: dict[str, Json]) -> bool | None:
        """Slack says of these two that part of the work may have been done."""
        unsure = said.get("error") in ("internal_error", "fatal_error")
        return None if unsure else super().is_done(said)

    def message_id(self, said: dict[str, Json]) -> Json:
        return said.get("ts")


class Teams(WithWebhook):
    """A Workflows webhook of a Microsoft Teams channel."""

    kind: ClassVar[str] = "teams"
    title: ClassVar[str] = "Teams"
    icon: ClassVar[str] = "users"
    tested: ClassVar[str] = "Posts a test message, as Teams has no other way to try a webhook."
    success: ClassVar[str] = "accepted"

    def message(self, channel: str | None, text: str, markup: bool) -> Request:
        block: Json = {"type": "TextBlock", "text": text, "wrap": True}
        if not markup:  # A TextRun is never read as Markdown.
            block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
        kind = "application/vnd.microsoft.card.adaptive"
        attachment = {"contentType": kind, "contentUrl": None, "content": card}
        body = {"type": "message", "attachments": [attachment]}
        if (size := len(data.encode(body))) > 25_000:
            message = f"The message has {size:,} bytes, and Teams is sure to take only 25,000."
            raise Invalid(message, "message_too_long")
        return self.post(channel, body)

    def probe(self) -> Request:
        return self.message(None, "This is a test from Headrace.", False)

    def is_done(self, said: dict[str, Json]) -> bool | None:
        return True

    def complaint(self, said: dict[str, Json]) -> Json:
        return error.get("message") if type(error := said.get("error")) is dict else error


_DISCORD_MARKUP = re.compile(r"(?m)(https?://[^\s<>\[\]]+)|[\\*_~|`\[\]<]|^ *[>#-]")


class Discord(WithWebhook):
    """A webhook of a Discord channel."""

    kind: ClassVar[str] = "discord"
    title: ClassVar[str] = "Discord"
    icon: ClassVar[str] = "gamepad-2"

    def message(self, channel: str | None, text: str, markup: bool) -> Request:
        if not markup:
            text = _DISCORD_MARKUP.sub(lambda m: m[1] or f"{m[0][:-1]}\\{m[0][-1]}", text)
        _check_length(text, 2000, self.title)
        pinged = ["users", "roles", "everyone"] if markup else []
        body = {"content": text, "allowed_mentions": {"parse": pinged}}
        return self.post(channel, body).with_query({"wait": True})

    def probe(self) -> Request:
        return Request("GET", self.webhook_url.get_secret_value())

    def is_done(self, said: dict[str, Json]) -> bool | None:
        return "id" in said or None

    def complaint(self, said: dict[str, Json]) -> Json:
        return said.get("message")


class Telegram(WithToken):
    """A Telegram bot's token, from BotFather."""

    kind: ClassVar[str] = "telegram"
    title: ClassVar[str] = "Telegram"
    icon: ClassVar[str] = "send"

    token: Annotated[SecretLine, AfterValidator(_path_safe)]
    channel: Annotated[str, Field(max_length=200, examples=["-1001234567890"])] = ""
    """The chat's ID or `@name`, for a step that names none."""
    url: Annotated[BaseAddress, Field(title="API address")] = "https://api.telegram.org"

    def _call(self, method: str, body: Json) -> Request:
        address = f"{self.url.rstrip('/')}/bot{self.token.get_secret_value()}/{method}"
        return Request("POST", address, body=body)

    def message(self, channel: str | None, text: str, markup: bool) -> Request:
        shown = html.unescape(re.sub("<[^<>]*>", "", text)) if markup else text
        _check_length(shown, 4096, self.title)
        body = {"chat_id": self.channel_for(channel), "text": text}
        return self._call("sendMessage", body | ({"parse_mode": "HTML"} if markup else {}))

    def probe(self) -> Request:
        return self._call("getMe", {})

    def complaint(self, said: dict[str, Json]) -> Json:
        moved = _within(said, "parameters", "migrate_to_chat_id")
        return f"the group's ID is now {moved}" if moved else said.get("description")

    def retry_after(self, said: dict[str, Json]) -> Json:
        return _within(said, "parameters", "retry_after")

    def message_id(self, said: dict[str, Json]) -> Json:
        return _within(said, "result", "message_id")


def _within(said: dict[str, Json], outer: str, inner: str) -> Json:
    return part.get(inner) if type(part := said.get(outer)) is dict else None


SERVICES: dict[str, type[Service]] = {each.kind: each for each in (Slack, Teams, Discord, Telegram)}


def refusal(service: Service, status: int, said: dict[str, Json]) -> str | None:
    """In words, unless the answer says that all went well."""
    if 200 <= status < 300 and service.is_done(said):
        return None
    cause = service.complaint(said) or ("not its usual answer" if status < 300 else "")
    told = f"{service.title} answered with status {status}"
    return f"{told}: {data.to_text(cause).rstrip('.')}." if cause else f"{told}."
