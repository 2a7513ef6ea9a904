"""What a backup holds, and PostgreSQL's own programs that write and read its dumps."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from zipfile import ZipFile

import asyncpg
from msgspec import Struct

from headrace.base.errors import Refusal
from headrace.deploy.embedded import find_program

MANIFEST, KEY, PLATFORM, FILES = "manifest.json", "secret.key", "platform.dump", "files/"


class Manifest(Struct):
    taken_at: str
    revision: str
    """Of the schema."""
    schema: str
    key_check: str
    """Something sealed under the key."""
    unsaved: dict[str, str]
    """The Fact Bases that could not be read, by database, with the cause."""


def dump_of(database: str) -> str:
    return f"facts/{database}.dump"


FACT_BASES = """
SELECT database, sealed_reader, sealed_writer, concat_ws('/', t.slug, s.slug, b.slug) AS name
FROM fact_bases b JOIN solutions s ON s.id = solution_id JOIN tenants t ON t.id = s.tenant_id
"""


class Programs:
    """pg_dump and pg_restore for one server, of its version where the machine has that."""

    def __init__(self, url: str, version: int) -> None:
        self._url, self._version = urlsplit(url), str(version)

    @classmethod
    async def at(cls, url: str) -> "Programs":
        connection = await asyncpg.connect(url)
        version = connection.get_server_version().major
        await connection.close()
        return cls(url, version)

    def find(self, name: str) -> str:
        if program := find_program(name, version=self._version):
            return str(program)
        raise Refusal(f"{name} is missing. Install PostgreSQL {self._version}'s client programs.")

    @contextmanager
    def _running(
        self, name: str, flags: list[str], login: dict[str, str], **streams: Any
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """The password goes in the environment, where other users cannot see it."""
        url = self._url
        query = dict(parse_qsl(url.query)) | login
        password = query.pop("password", unquote(url.password or ""))
        user = f"{url.username}@" if url.username else ""
        address = f"postgresql://{user}{url.netloc.rpartition('@')[2]}{url.path}"
        address += f"?{urlencode(query, quote_via=quote)}" if query else ""
        command = [self.find(name), *flags, "--no-owner", "--no-acl", "-w", "--dbname", address]
        environment = os.environ | ({"PGPASSWORD": password} if password else {})
        with tempfile.TemporaryFile() as errors:
            with (
                suppress(BrokenPipeError),
                subprocess.Popen(command, env=environment, stderr=errors, **streams) as process,
            ):
                yield process
            if process.wait():
                errors.seek(0)
                raise Refusal(errors.read(1000).decode(errors="replace").strip() or f"{name} died.")

    def dump(self, archive: ZipFile, member: str, *flags: str, **login: str) -> None:
        given = ["--format=custom", "--lock-wait-timeout=120s", *flags]
        with (
            archive.open(member, "w", force_zip64=True) as target,
            self._running("pg_dump", given, login, stdout=subprocess.PIPE) as process,
        ):
            assert process.stdout
            shutil.copyfileobj(process.stdout, target)

    def load(self, archive: ZipFile, member: str, *flags: str, **login: str) -> None:
        given = ["--single-transaction", *flags]
        with (
            archive.open(member) as source,
            self._running("pg_restore", given, login, stdin=subprocess.PIPE) as process,
        ):
            assert process.stdin
            shutil.copyfileobj(source, process.stdin)
