"""A real SMTP server on loopback that keeps what it gets."""

import asyncio
import re
import threading
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.servers import free_port
from tests.support.waiting import until

_ALERT = "Who gets alerts is set"
_ANSWERED = "has answered this form"


class Received:
    def __init__(self, envelope, secure):
        self.raw, self.recipients, self.secure = envelope.content, envelope.rcpt_tos, secure
        self.message = message_from_bytes(self.raw, policy=policy.default)
        self.subject = self.message["subject"]

    def body(self, kind):
        return self.message.get_body([kind]).get_content().replace("\r\n", "\n")

    @property
    def link(self):
        """The first address in the text that is a form's or a ViewPort's."""
        return re.search(r"http\S+/(forms|view)/[\w-]+", self.body("plain"))[0]


class Mailbox:
    """`refuse[address]` is the reply to that recipient. `after_data[address]` is the reply to a
    message for them, or "hang up" to keep the message and say nothing. While `replying` is
    cleared, a message other than an alert is kept and its reply waits."""

    def __init__(self, port=None, **options):
        self.received, self.refuse, self.after_data = [], {}, {}
        self.replying = threading.Event()
        self.replying.set()
        self.alerts, self.answered = [], []
        """Kept apart, because an earlier test's failed run or answered form may still send one."""
        self.port = port or free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._server = Controller(
            self, "127.0.0.1", self.port, server_hostname="localhost", ready_timeout=30, **options
        )
        self._server.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refuse:
            envelope.rcpt_tos.append(address)
        return self.refuse.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        reply = self.after_data.get(envelope.rcpt_tos[0], "250 OK")
        if reply[0] not in "45":
            secure = server.transport.get_extra_info("ssl_object") is not None
            mail = Received(envelope, secure)
            text = mail.body("plain")
            if _ALERT in text:
                self.alerts.append(mail)
                return reply
            (self.answered if _ANSWERED in text else self.received).append(mail)
        await asyncio.to_thread(self.replying.wait, 30)
        if reply == "hang up":
            server.transport.abort()
        return reply

    def to(self, address):
        return [mail for mail in self.received if address in mail.recipients]

    def wait_for(self, address, count=1):
        """The `count`th mail to this address."""
        return until(lambda: self.to(address)[count - 1 : count])[0]

    def alerts_to(self, address, count=1):
        """All of them, once there are `count`."""

        def found():
            return [mail for mail in self.alerts if address in mail.recipients]

        until(lambda: len(found()) >= count)
        return found()

    def close(self):
        self._server.stop()
