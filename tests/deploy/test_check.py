import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from headrace.deploy.cli import main
from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.registry import step_types, trigger_types

SOUND = """\
name: Greet
trigger: {type: manual, next: answer}
steps:
  answer:
    type: respond
    config:
      body:
        x.y: "{{ upper($.trigger.name) }}"
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The command loads steps without their help texts, which other tests in this process need.
    step_types(), trigger_types()
    monkeypatch.setitem(Config.model_config, "use_attribute_docstrings", True)

    def run(text, *options):
        (tmp_path / "flow.yaml").write_text(text)
        return CliRunner().invoke(main, ["check", "flow.yaml", *options], catch_exceptions=False)

    return run


def test_a_sound_flow_passes(check):
    result = check(SOUND)
    assert (result.exit_code, result.output) == (0, "No problems.\n")
    assert json.loads(check(SOUND, "--json").output) == []


def test_an_error_is_printed_with_its_file_and_line_and_fails_the_command(check):
    result = check(SOUND.replace("upper", "uper"))
    assert result.exit_code == 1
    assert result.output == (
        "flow.yaml:8: error: answer.config.body.x.y: "
        "There is no function uper(). Did you mean 'upper'? [unknown_function]\n"
    )


def test_a_warning_does_not_fail_the_command(check):
    result = check(SOUND + "  spare: {type: parallel}\n", "--json")
    assert result.exit_code == 0
    assert json.loads(result.output) == [
        {
            "file": "flow.yaml",
            "line": 9,
            "severity": "warning",
            "code": "unreachable",
            "step": "spare",
            "field": None,
            "message": "Nothing leads to this step: it never runs.",
        }
    ]


@pytest.mark.parametrize(
    ("text", "line", "code"),
    [
        (SOUND + "name: Again\n", 9, "repeated_key"),
        ('{\n\t"name": "a",\n\t"trigger": {\n\t\t"type": "x"}}', 4, "unknown_type"),
        ("", 1, "invalid_document"),
    ],
)
def test_lines_are_found_in_json_and_in_files_that_cannot_be_read(check, text, line, code):
    [problem] = json.loads(check(text, "--json").output)
    assert (problem["line"], problem["code"]) == (line, code)


def test_it_loads_none_of_the_libraries_that_only_a_server_needs(tmp_path):
    (tmp_path / "flow.yaml").write_text(SOUND)
    code = "from headrace.deploy.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, "check", tmp_path / "flow.yaml"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "pydantic" in loaded
    assert not loaded & {"aiohttp", "asyncpg", "httpx", "litestar", "redis", "sqlalchemy"}
