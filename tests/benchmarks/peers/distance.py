"""Relays a port to a Unix socket, with every answer a millisecond late."""

import socket
import sys
import threading
import time
from contextlib import suppress


def relay(source, target, delay):
    with suppress(OSError):
        while chunk := source.recv(1 << 20):
            time.sleep(delay)
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)


with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as listener:
    while True:
        client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connect(sys.argv[2])
        for way in ((client, server, 0), (server, client, 0.001)):
            threading.Thread(target=relay, args=way, daemon=True).start()
