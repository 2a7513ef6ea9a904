from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.base.data import Json
from headrace.engine.dispatch.signatures import SCHEMES
from headrace.engine.sdk import WHOLE, Config, Seconds, TriggerConfig, WebhookScheme, trigger


class RateLimit(Config):
    calls: Annotated[int, Field(ge=1, le=10**9), WHOLE] = 6000
    """How many calls are allowed."""
    per: Annotated[Seconds, Field(ge=1, le=86400)] = 60
    """In how long."""


def _per_minute(value: Json) -> Json:
    return value if type(value) is dict else {"calls": value}


Rate = Annotated[RateLimit, BeforeValidator(_per_minute)]


@trigger("webhook", order=10, icon="webhook")
class Webhook(TriggerConfig):
    """Starts when a signed POST reaches the flow's own address."""

    scheme: Literal["headrace", "github", "stripe", "shopify", "slack", "standard", "none"] = (
        "headrace"
    )
    """How the sender signs. With `none`, whoever knows the address can start the flow."""
    rate_limit: Rate = Field(default_factory=RateLimit)
    """Calls past this get 429. A plain number is calls a minute."""

    @property
    def webhook_scheme(self) -> WebhookScheme:
        rate = self.rate_limit
        return replace(SCHEMES[self.scheme], rate_limit=(rate.calls, rate.per))
