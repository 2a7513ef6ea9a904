"""The embedded PostgreSQL and Redis, and a database of one's own."""

import os
import pwd
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from headrace.deploy.embedded import embedded, find_program
from tests.support.forking import Forked
from tests.support.servers import (
    free_port,
    is_alive,
    is_healthy,
    query,
)
from tests.support.waiting import until

STEPS = """
    pause: {type: delay, config: {duration: 1ms}, next: answer}
    answer: {type: respond, config: {body: 42}}
"""
NOBODY = pwd.getpwnam("nobody")
NOT_ROOT = (
    {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "cwd": "/"}
    if os.geteuid() == 0
    else {}
)


@pytest.fixture
def open_folder():
    """A folder of a user who is not root."""
    with tempfile.TemporaryDirectory() as folder:
        if NOT_ROOT:
            os.chown(folder, NOBODY.pw_uid, NOBODY.pw_gid)
        yield Path(folder)


def test_they_are_shared_come_back_after_any_kill_and_stop_with_the_last_command(install, tmp_path):
    private = tmp_path / "a private home" / ("long-" * 25)
    private.mkdir(mode=0o700, parents=True)
    home = install(private / "data")
    server = home.serve()
    first = home.server("postgres")
    api = home.tenant()
    assert api.invite_url.startswith(home.url)
    assert home.server("postgres") == first and is_alive(first)
    flow = api.publish(STEPS, "webhook")
    assert flow.deliver(wait=30).json() == 42

    for name in ("postgres", "redis"):
        killed = home.server(name)
        killed.kill()
        until(lambda killed=killed: not killed.is_running(), 60)
    server.wait_for(lambda: is_healthy(home.url) and home.server("postgres") != first)
    assert flow.deliver(wait=30).json() == 42

    server.kill()
    server = home.serve()
    assert flow.deliver(wait=30).json() == 42
    assert len(flow.runs(status="success")) == 3

    running, sockets = [*map(home.server, ("postgres", "redis"))], home.data / "sockets"
    assert sockets.stat().st_mode & 0o077 == (home.data / "secret.key").stat().st_mode & 0o077 == 0
    assert [c for each in running for c in each.net_connections("tcp")] == []
    worker = home.start("worker")
    worker.wait_for(lambda: "ready" in worker.output)
    assert server.stop() == 0
    assert all(map(is_alive, running))
    assert worker.stop(signal.SIGINT) == 0
    assert not any(map(is_alive, running)) and not sockets.exists()


def test_they_start_for_a_user_who_is_not_root(open_folder):
    # Root is given up after the imports, because that user may be unable to read the checkout.
    script = """if True:
        import os, pathlib, sys
        from headrace.deploy.embedded import embedded
        data = pathlib.Path(sys.argv[1])
        os.setgid(data.stat().st_gid) if os.geteuid() == 0 else None
        os.setuid(data.stat().st_uid)
        with embedded(data, postgres=True, redis=True) as urls:
            print(urls["postgres"], flush=True)
            sys.stdin.read()
    """
    command, pipe = [sys.executable, "-c", script, open_folder], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env={"PATH": os.environ["PATH"]}
    ) as process:
        assert query(process.stdout.readline().strip(), "SELECT 42")[0][0] == 42
    assert process.returncode == 0
    assert (open_folder / "postgres").stat().st_uid == open_folder.stat().st_uid != 0


def test_the_embedded_database_syncs_and_uses_lz4_where_it_has_it(tmp_path):
    with embedded(tmp_path, postgres=True, redis=False) as urls:
        rows = query(urls["postgres"], "SELECT name, setting, enumvals FROM pg_settings")
    settings = {name: setting for name, setting, _ in rows}
    (choices,) = (values for name, _, values in rows if name == "default_toast_compression")
    assert settings["default_toast_compression"] == ("lz4" if "lz4" in choices else "pglz")
    assert (settings["fsync"], settings["synchronous_commit"]) == ("on", "on")


@pytest.fixture
def outside_database(open_folder):
    """A server on TCP that asks for a password. Gives the URL of an ordinary user's database."""
    programs, cluster = find_program("initdb").resolve().parent, open_folder / "cluster"
    port = free_port()

    def run(program, *flags):
        command = [programs / program, "-D", cluster, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **NOT_ROOT)

    run("initdb", "--no-sync", "-Uboss", "-EUTF8", "--locale=C", "-Atrust", "--auth-host=md5")
    run("pg_ctl", "start", "-o", f"-p {port} -h 127.0.0.1 -k {open_folder}")
    try:
        boss = f"postgresql://boss@/postgres?host={open_folder}&port={port}"
        query(boss, "CREATE USER flows PASSWORD 'p@ss/w:rd%'")
        query(boss, "CREATE DATABASE flows OWNER flows")
        yield f"postgres://flows:p%40ss%2Fw%3Ard%25@127.0.0.1:{port}/flows?sslmode=disable"
    finally:
        run("pg_ctl", "stop", "-m", "immediate")


def test_an_outside_database_is_used_over_tcp(outside_database, install, tmp_path):
    home = install(tmp_path / "data", Forked, HEADRACE_DATABASE_URL=outside_database)
    home.serve()
    assert home.tenant().run(STEPS)["output"] == 42
    assert len(query(outside_database, "SELECT FROM runs")) == 1
    assert not (home.data / "postgres").exists()
