"""A trigger for an imagined ticket service, written as a connector's would be."""

from typing import Annotated

from headrace.engine.sdk import (
    HTTP_CONNECTION,
    Caller,
    Client,
    Http,
    Poll,
    Request,
    Subscription,
    TriggerConfig,
    WebhookScheme,
    trigger,
)


@trigger("ticket", icon="ticket")
class Ticket(TriggerConfig):
    """Starts for each new ticket."""

    retry_interval = 0
    failure_message = "The tickets cannot be read."

    connection: Annotated[str, HTTP_CONNECTION]
    queue: str

    @property
    def source(self):
        return [self.connection, self.queue]

    @property
    def webhook_scheme(self):
        return WebhookScheme(lambda secret, headers, body, now: headers["key"] == secret.decode())

    async def _client(self, context):
        caller = Caller(context.scope)
        return Client(caller, await caller.connection(Http, self.connection))

    async def poll(self, context):
        client = await self._client(context)
        tickets = (await client.read(Request("GET", f"/{self.queue}/tickets"))).body
        new = [] if context.cursor is None else tickets[context.cursor :]
        return Poll(new, cursor=len(tickets), interval=3600)

    async def subscribe(self, context):
        client = await self._client(context)
        body = {"url": context.webhook_url, "key": context.webhook_secret}
        hook = (await client.write(Request("POST", f"/{self.queue}/hooks", body=body))).body
        return Subscription(hook["id"], hook["expires"])

    async def renew(self, context, subscription):
        client = await self._client(context)
        await client.write(Request("PUT", f"/{self.queue}/hooks/{subscription.details}"))
        return Subscription(subscription.details)

    async def unsubscribe(self, context, subscription):
        client = await self._client(context)
        await client.write(Request("DELETE", f"/{self.queue}/hooks/{subscription.details}"))
