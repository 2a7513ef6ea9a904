"""Installs the wheel, and the last commit by its git URL, and uses each away from the checkout."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.support.api import Api, document
from tests.support.servers import clean_environment, free_port, is_healthy
from tests.support.waiting import until

ROOT = Path(__file__).resolve().parent.parent
UV = Path(sys.executable).with_name("uv")
STEPS = "answer: {type: respond, config: {body: '{{ $.trigger.n * 2 }}'}}"


def check(source: str, home: Path) -> None:
    def run(*command: object, given: str | None = None) -> str:
        return subprocess.check_output(list(map(str, command)), input=given, text=True, **away)

    home.mkdir()
    away = {"cwd": home, "env": clean_environment() | {"HEADRACE_DATA": str(home / "data")}}
    headrace, port = home / "venv/bin/headrace", free_port()
    run(UV, "venv", "--quiet", "--python", sys.executable, "venv")
    run(UV, "pip", "install", "--quiet", "--python", "venv", source)
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([headrace, "serve", "--port", str(port)], **away) as server:
        try:
            until(lambda: server.poll() is not None or is_healthy(url), 180)
            page = httpx.get(f"{url}/sign-in", follow_redirects=True).raise_for_status()
            assets = re.findall(r'"(/static/[^"]+)"', page.text)
            assert assets and all(httpx.get(url + asset).is_success for asset in assets)
            made = run(headrace, "admin", "create-tenant", "Acme", "--owner", "owner@example.com")
            with Api(url, **json.loads(made)) as api:
                assert api.run(STEPS, {"n": 21})["output"] == 42
            (home / "flow.json").write_text(json.dumps(document(STEPS)))
            printed = run(headrace, "run", "flow.json", "--input", "-", given='{"n": 4}')
            assert json.loads(printed)["output"] == 8
        finally:
            server.terminate()
    print(f"{source} serves and runs flows.")


with tempfile.TemporaryDirectory() as folder:
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    check(str(next(Path(folder).glob("*.whl"))), Path(folder, "wheel"))
    check(f"git+{ROOT.as_uri()}", Path(folder, "git"))
