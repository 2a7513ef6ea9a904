"""The `curl` commands that pages offer for starting a flow."""

import shlex
from urllib.parse import urlencode

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.inputs import Input

WITH_TOKEN = "Authorization: Bearer $HEADRACE_TOKEN"
WITH_KEY = "X-Api-Key: $LAUNCHPAD_KEY"


def required_files(inputs: list[Input]) -> list[str]:
    return [each.name for each in inputs if each.type == "file" and each.required]


def curl_command(
    method: str, url: str, credential: str, inputs: list[Input], sample: Json = None
) -> str:
    """A command that the flow's `inputs` accept. A flow with none is sent `sample`."""
    values = {each.name: each.example for each in inputs if each.type != "file"}
    pairs = [
        (name, data.to_text(item))
        for name, value in values.items()
        for item in (value if type(value) is list else [value])
    ]
    if method == "GET":
        url, body = url + (f"?{urlencode(pairs)}" if pairs else ""), []
    elif files := required_files(inputs):
        body = [["--form-string", f"{name}={value}"] for name, value in pairs]
        body += [["--form", f"{name}=@file.txt"] for name in files]
    else:
        body = [["--data-raw", data.encode(values if inputs else sample or {}).decode()]]
    lines = [shlex.join(["curl", "-X", method, url]), f'-H "{credential}"', *map(shlex.join, body)]
    return " \\\n  ".join(lines)
