"""An installation on the embedded servers."""

import json

import psutil

from tests.support.api import Api
from tests.support.servers import Process, clean_environment, execute, free_port, is_healthy


class Installation:
    """Commands that are given a data folder and little else."""

    def __init__(self, data, logs, launch=execute, **settings):
        self._launch = launch
        self.data, self.logs, self.started = data, logs, []
        self.environment = clean_environment() | {"HEADRACE_DATA": str(data)} | settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, *arguments):
        log = self.logs / f"{len(self.started)}.log"
        self.started.append(Process(arguments, self.environment, log, self._launch))
        return self.started[-1]

    def serve(self):
        return self.start("serve", "--port", str(self.port)).wait_for(lambda: is_healthy(self.url))

    def tenant(self):
        command = self.start("admin", "create-tenant", "Acme", "--owner", "owner@example.com")
        assert command.popen.wait(60) == 0, command.output
        return Api(self.url, **json.loads(command.output))

    def server(self, name):
        return psutil.Process(int((self.data / f"{name}.lock").read_text()))
