"""Transfers too large to hold, and what they cost a server."""

import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from http.server import BaseHTTPRequestHandler

import psutil

from tests.benchmarks.harness.usage import cpu_seconds

MB = 1024 * 1024
BLOCK = os.urandom(MB)


class Outside(BaseHTTPRequestHandler):
    """GET /N gives N MB. POST answers with how many bytes came."""

    def do_GET(self):
        self.answer([BLOCK] * int(self.path[1:]))

    def do_POST(self):
        length, count = int(self.headers["content-length"]), 0
        while chunk := self.rfile.read(min(MB, length - count)):
            count += len(chunk)
        self.answer([b"%d" % count])

    def answer(self, blocks):
        self.send_response(200)
        self.send_header("content-length", str(sum(map(len, blocks))))
        self.end_headers()
        self.wfile.writelines(blocks)

    def log_message(self, *_):
        pass


def measured(pid, work):
    """Seconds, CPU seconds, and the most that resident memory rose, in MB."""
    process = psutil.Process(pid)
    before = peak = process.memory_info().rss
    began, cpu = time.monotonic(), cpu_seconds(pid)
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while wait([working], 0.02).not_done:
            peak = max(peak, process.memory_info().rss)
    working.result()
    return time.monotonic() - began, cpu_seconds(pid) - cpu, (peak - before) / 1e6
