"""A mail server that takes a fifth of a second to accept each mail."""

import asyncio
import signal
import sys

from aiosmtpd.controller import Controller


class Slow:
    async def handle_DATA(self, server, session, envelope):
        await asyncio.sleep(0.2)
        return "250 OK"


Controller(Slow(), "127.0.0.1", int(sys.argv[1]), server_hostname="localhost").start()
signal.pause()
