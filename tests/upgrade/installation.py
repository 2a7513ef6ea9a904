"""One release's `headrace` command on a database of its own, used only from outside."""

import re
import subprocess
from urllib.parse import urlsplit

import httpx

from headrace.deploy.embedded import find_program
from tests.support.servers import (
    HEADRACE,
    Process,
    clean_environment,
    free_port,
    is_healthy,
    new_database,
    query,
)
from tests.upgrade.services import SMTP_PORT

BASE_URL = "http://headrace.example"
"""In the links that a recording holds. Nothing connects to it."""
KEY = "for tests only"


class Installation:
    def __init__(self, servers, folder, command=HEADRACE):
        self.folder, self.command, self.processes = folder, command, []
        self.data, self.database = folder / "data", new_database(servers["postgres"])
        self.url = f"http://127.0.0.1:{free_port()}"
        self.environment = clean_environment() | {
            "HEADRACE_DATA": str(self.data),
            "HEADRACE_DATABASE_URL": self.database,
            "HEADRACE_REDIS_URL": f"{servers['redis']}?db=15",
            "HEADRACE_SECRET_KEY": KEY,
            "HEADRACE_BASE_URL": BASE_URL,
            "HEADRACE_ALLOW_HOSTS": "127.0.0.1",
            "HEADRACE_SMTP_URL": f"smtp://127.0.0.1:{SMTP_PORT}",
            "HEADRACE_URL": self.url,
        }

    def _launch(self, arguments, environment, log):
        with log.open("ab") as out:
            command = [self.command, *arguments]
            return subprocess.Popen(command, env=environment, stdout=out, stderr=out)

    def start(self, *arguments, **environment):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.environment | environment, log, self._launch))
        return self.processes[-1]

    def run(self, *arguments, **environment):
        """Gives the output of a command that must succeed."""
        process = self.start(*arguments, **environment)
        assert process.popen.wait(90) == 0, process.output
        return process.output

    def serve(self):
        process = self.start("serve", "--port", str(urlsplit(self.url).port))
        return process.wait_for(lambda: is_healthy(self.url))

    def visit(self, method, link, **options):
        """Follows a link that Headrace gave out."""
        address = self.url + link.removeprefix(BASE_URL)
        return httpx.request(method, address, timeout=60, verify=False, **options)

    def sql(self, sql, *values):
        return query(self.database, sql, *values)

    def set_clock(self, unix_time):
        """It runs on from there."""
        ((offset,),) = self.sql("SELECT $1 - extract(epoch FROM now())::float", unix_time)
        self.sql(
            "CREATE OR REPLACE FUNCTION clock_now() RETURNS timestamptz STABLE "
            f"RETURN statement_timestamp() + interval '{offset:f} seconds'"
        )

    def client(self, program, *flags, database=None, script=None):
        """Runs one of PostgreSQL's programs, and gives its output."""
        url = re.sub(r"/\w+\?", f"/{database}?", self.database) if database else self.database
        command = [find_program(program), *flags, "--dbname", url]
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def close(self):
        """Also drops the Fact Bases, whose names a recording fixes."""
        for process in self.processes:
            process.stop()
        if self.sql("SELECT to_regclass('fact_bases')")[0][0]:
            for (name,) in self.sql("SELECT database FROM fact_bases"):
                self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
                self.sql(f"DROP ROLE IF EXISTS {name}_r, {name}_w")
