"""PostgreSQL and Redis, started from the machine's programs, on private Unix sockets.

Locks on files say what is going on, because the kernel frees them even after `kill -9`:
every command holds `users.lock` shared, and a server's processes inherit `<name>.lock`.
"""

import fcntl
import logging
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from headrace.base.errors import Refusal

log = logging.getLogger(__name__)

_FOLDERS = ("usr/lib/postgresql/*/bin", "opt/homebrew/opt/*/bin", "usr/local/opt/*/bin")
_TIMEOUT_SECONDS = 120


def find_program(*names: str, version: str = "") -> Path | None:
    """Search PATH, then Debian's and Homebrew's folders. A folder for `version` comes first."""
    folders = [f for pattern in _FOLDERS for f in sorted(Path("/").glob(pattern), reverse=True)]
    exact = [f for f in folders if version and f.parent.name in (version, f"postgresql@{version}")]
    search = [*exact, os.environ.get("PATH", ""), *folders, Path(sys.prefix, "programs", "bin")]
    found = (shutil.which(name, path=os.pathsep.join(map(str, search))) for name in names)
    return next((Path(program) for program in found if program), None)


@contextmanager
def _locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    with path.open("a+") as file:
        fcntl.flock(file, mode)
        yield file.fileno()


def _is_held(path: Path) -> bool:
    try:
        with _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


class _Server(ABC):
    name: str
    stop_signal: int
    socket_name: str

    def __init__(self, data: Path, sockets: Path) -> None:
        self.data, self.sockets = data, sockets
        self._lock, self._log = data / f"{self.name}.lock", data / f"{self.name}.log"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def launch(self, lock: int, **options: Any) -> subprocess.Popen[bytes]: ...

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.sockets / self.socket_name)) == 0

    def is_running(self) -> bool:
        if self._child:
            self._child.poll()
        return _is_held(self._lock)

    def start(self) -> None:
        """Start the server unless it is running, and wait until it is ready."""
        launched, deadline = False, time.monotonic() + _TIMEOUT_SECONDS
        while not (self.is_running() and self.is_ready()):
            if time.monotonic() > deadline or (launched and not self.is_running()):
                tail = "".join(self._log.read_text(errors="replace").splitlines(True)[-8:])
                raise Refusal(f"The embedded {self.name} did not start. From {self._log}:\n{tail}")
            if not self.is_running():
                with _locked(self._lock) as lock, self._log.open("ab") as out:
                    streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
                    self._child = self.launch(lock, cwd="/", start_new_session=True, **streams)
                    # Over the old number, because a full disk has no room for a new block.
                    with self._lock.open("r+") as pid_file:
                        pid_file.write(f"{self._child.pid:<10}")
                launched = True
            time.sleep(0.01)

    def stop(self) -> None:
        if self.is_running():
            with suppress(ProcessLookupError):
                os.kill(int(self._lock.read_text()), self.stop_signal)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.01)


class _Postgres(_Server):
    name, stop_signal, socket_name = "postgres", signal.SIGINT, ".s.PGSQL.5432"

    @property
    def url(self) -> str:
        return f"postgresql://headrace@/postgres?host={quote(str(self.sockets))}&port=5432"

    def is_ready(self) -> bool:
        with suppress(OSError):
            state = (self.data / "postgres" / "postmaster.pid").read_text().split()[-1:]
            return state == ["ready"] and super().is_ready()
        return False

    def launch(self, lock: int, **options: Any) -> subprocess.Popen[bytes]:
        cluster = self.data / "postgres"
        version = (cluster / "PG_VERSION").read_text().strip() if cluster.exists() else ""
        initdb = find_program("initdb", version=version)
        if initdb is None:
            install = (
                "brew install postgresql@17"
                if sys.platform == "darwin"
                else "sudo apt install postgresql"
            )
            raise Refusal(f"PostgreSQL is missing. Run `{install}`, or set HEADRACE_DATABASE_URL.")
        programs = initdb.resolve().parent
        options["env"] = {"PATH": os.defpath, "LC_ALL": "C"}
        if not version:
            self._create(programs / "initdb", cluster, lock, options)
        # No server holds the lock, so these are left over from a crash.
        (cluster / "postmaster.pid").unlink(missing_ok=True)
        (self.sockets / f"{self.socket_name}.lock").unlink(missing_ok=True)
        flags = ["-k", self.sockets, "-p", "5432", "-c", "listen_addresses=", "-N", "300"]
        return self._spawn([programs / "postgres", *flags], cluster, lock, options)

    def _create(self, initdb: Path, cluster: Path, lock: int, options: dict[str, Any]) -> None:
        new_cluster = cluster.with_suffix(".new")
        shutil.rmtree(new_cluster, ignore_errors=True)
        new_cluster.mkdir(mode=0o700)
        flags = ["--username=headrace", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        if self._spawn([initdb, *flags], new_cluster, lock, options).wait():
            raise Refusal(f"PostgreSQL's initdb failed: see {self._log}.")
        # lz4 packs large values several times faster than the default, but a build may lack it.
        setting = "default_toast_compression"
        probe = [initdb.with_name("postgres"), "-C", setting, "-c", f"{setting}=lz4"]
        if self._spawn(probe, new_cluster, lock, options).wait() == 0:
            with (new_cluster / "postgresql.conf").open("a") as configuration:
                configuration.write(f"{setting} = lz4\n")
        new_cluster.rename(cluster)

    def _spawn(
        self, command: list[Any], cluster: Path, lock: int, options: dict[str, Any]
    ) -> subprocess.Popen[bytes]:
        if os.geteuid() != 0:
            return subprocess.Popen([*command, "-D", cluster], pass_fds=[lock], **options)
        # PostgreSQL refuses to be root. Its user may be unable to pass the folders above the
        # cluster, so it is handed the cluster as an open descriptor.
        user = _unprivileged_user()
        for folder in (cluster, self.sockets):
            os.chown(folder, user.pw_uid, user.pw_gid)
        opened = os.open(cluster, os.O_RDONLY)
        try:
            return subprocess.Popen(
                [*command, "-D", f"/proc/self/fd/{opened}/."],
                pass_fds=[lock, opened],
                user=user.pw_uid,
                group=user.pw_gid,
                extra_groups=[],
                **options,
            )
        finally:
            os.close(opened)


def _unprivileged_user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


class _Redis(_Server):
    name, stop_signal, socket_name = "redis", signal.SIGTERM, "redis.sock"

    @property
    def url(self) -> str:
        return f"unix://{self.sockets / self.socket_name}"

    def launch(self, lock: int, **options: Any) -> subprocess.Popen[bytes]:
        command = [str(find_program("redis-server", "valkey-server")), "--port", "0", "--save", ""]
        command += ["--unixsocket", str(self.sockets / self.socket_name), "--dir", str(self.data)]
        return subprocess.Popen(command, pass_fds=[lock], **options)


def _socket_folder(data: Path) -> Path:
    """A socket's path must be short, so the folder is a temporary one that `data` links to."""
    link = data / "sockets"
    owners = (os.geteuid(), _unprivileged_user().pw_uid if os.geteuid() == 0 else None)
    if not (link.exists() and link.stat().st_uid in owners):
        link.unlink(missing_ok=True)
        link.symlink_to(tempfile.mkdtemp(prefix="headrace-", dir="/tmp"))
    return link.resolve()


@contextmanager
def embedded(data: Path, postgres: bool, redis: bool) -> Iterator[dict[str, str]]:
    """Start or share the servers, restart any that dies, and yield their URLs by name. The last
    command to exit stops them."""
    if redis and not find_program("redis-server", "valkey-server"):
        log.warning("Redis is not installed, so other processes learn of new work a second late.")
        redis = False
    if not postgres and not redis:
        yield {}
        return
    control, users, stopping = data / "control.lock", data / "users.lock", threading.Event()
    with _locked(users, fcntl.LOCK_SH) as users_lock:
        with _locked(control):
            sockets = _socket_folder(data)
        servers = (_Postgres(data, sockets), _Redis(data, sockets))
        wanted = [server for server, on in zip(servers, (postgres, redis), strict=True) if on]

        def start() -> None:
            with _locked(control):
                for server in wanted:
                    server.start()

        def supervise() -> None:
            while not stopping.wait(0.5):
                try:
                    start()
                except Refusal as refusal:
                    log.error("%s", refusal.message)
                except OSError as error:
                    log.error("An embedded server cannot be started again yet: %s", error)

        supervisor = threading.Thread(target=supervise, daemon=True)
        try:
            start()
            supervisor.start()
            yield {server.name: server.url for server in wanted}
        finally:
            stopping.set()
            if supervisor.is_alive():
                supervisor.join()
            with _locked(control):
                fcntl.flock(users_lock, fcntl.LOCK_UN)
                if not _is_held(users):
                    for server in servers:
                        server.stop()
                    shutil.rmtree(sockets, ignore_errors=True)
