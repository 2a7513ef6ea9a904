"""File Stores, and loopback S3 and SFTP servers."""

import asyncio
import logging
import secrets
import threading
from urllib.parse import quote

import asyncssh
import httpx

from tests.support.api import ok
from tests.support.connections import connect


class Store:
    def __init__(self, api, slug="files", **place):
        self.api, self.path = api, f"{api.s}/file-stores/{slug}"
        ok(api.put(self.path, json=place))

    def at(self, path):
        return f"{self.path}/files/{quote(path)}"

    def put(self, path, content):
        """Gives the file's reference."""
        return ok(self.api.put(self.at(path), content=content))

    def get(self, path):
        answer = self.api.get(self.at(path))
        assert answer.status_code == 200, answer.text
        return answer.content

    def paths(self, pattern="**"):
        return [file["path"] for file in self.api.every(f"{self.path}/files", pattern=pattern)]


class S3:
    def __init__(self):
        from moto.server import ThreadedMotoServer

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._server.start()
        self.url = f"http://127.0.0.1:{self._server.get_host_and_port()[1]}"

    def connect(self, api, slug="bucket", **more):
        """Makes a bucket and a Connection to it. Gives the bucket's URL."""
        bucket = f"bucket-{secrets.token_hex(4)}"
        httpx.put(f"{self.url}/{bucket}", trust_env=False, verify=False).raise_for_status()
        keys = {"bucket": bucket, "access_key_id": "tests", "secret_access_key": "for tests only"}
        connect(api, self.url, slug=slug, kind="s3", **keys | more)
        return f"{self.url}/{bucket}"

    def close(self):
        self._server.stop()


class Sftp:
    """Serves `folder` to the user `drop`, who has a password and a key."""

    password = "an sftp password"

    def __init__(self, folder, port=0, host_key=None):
        self.folder, self.logins = folder, []
        key = asyncssh.generate_private_key("ssh-ed25519")
        host_key = host_key or asyncssh.generate_private_key("ssh-ed25519")
        self.host_key, self.key = host_key.get_fingerprint(), key.export_private_key().decode()
        outer = self

        class Server(asyncssh.SSHServer):
            def password_auth_supported(self):
                return True

            def validate_password(self, username, password):
                outer.logins.append(username)
                return (username, password) == ("drop", outer.password)

        async def listen():
            return await asyncssh.listen(
                "127.0.0.1",
                port,
                server_factory=Server,
                server_host_keys=[host_key],
                authorized_client_keys=asyncssh.import_authorized_keys(
                    key.export_public_key().decode()
                ),
                sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(folder)),
            )

        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._server = asyncio.run_coroutine_threadsafe(listen(), self._loop).result()
        self.url = f"sftp://127.0.0.1:{self._server.get_port()}"

    def connect(self, api, **more):
        login = {"username": "drop", "password": self.password, "host_key": self.host_key}
        return connect(api, self.url, slug="partner", kind="sftp", **login | more)

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
