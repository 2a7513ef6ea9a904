from decimal import Decimal

import pytest

from headrace.base.errors import Invalid
from headrace.features.editor.curl import read_curl

URL = "https://example.com/a"
GET, POST = {"method": "GET", "url": URL}, {"method": "POST", "url": URL}


@pytest.mark.parametrize(
    ("line", "config"),
    [
        (
            f"curl -sSL '{URL}?x=1&x=2&y=a+b#top' | jq",
            GET | {"query": {"x": ["1", "2"], "y": "a b"}},
        ),
        (f"curl '{URL}?flag'", GET | {"url": f"{URL}?flag"}),
        (f"curl -G {URL} --data-urlencode 'q=a&b'", GET | {"query": {"q": "a&b"}}),
        (f"curl {URL} -d a=1 -d b=", POST | {"body": {"a": "1", "b": ""}, "body_type": "form"}),
        (f"curl {URL} -F a=1", POST | {"body": {"a": "1"}, "body_type": "multipart"}),
        (f"$ curl {URL} --json '[1.10]'", POST | {"body": [Decimal("1.10")]}),
        (
            f"curl {URL} \\\n -XPUT -H 'content-type: application/json' \\\n"
            r""" --data-raw $'{"a":"it\'s \u00e9 ü 字"}'""",
            POST | {"method": "PUT", "body": {"a": "it's é ü 字"}},
        ),
        (
            rf'curl {URL} -H "Content-Type: text/xml" -d "<a b=\"\$1\"/>"',
            POST
            | {"headers": {"Content-Type": "text/xml"}, "body": '<a b="$1"/>', "body_type": "text"},
        ),
    ],
)
def test_a_command_becomes_the_config_that_sends_the_same(line, config):
    assert read_curl(line)[0] == config


@pytest.mark.parametrize(
    "options",
    [
        f"{URL} -H 'Authorization: Bearer hunter2'",
        f"{URL} -H 'X-Api-Key: hunter2'",
        f"{URL} -u me:hunter2",
        f"{URL} -b id=hunter2",
        "https://me:hunter2@example.com/a",
    ],
)
def test_credentials_are_left_out_and_the_person_is_told(options):
    config, notes = read_curl(f"curl {options}")
    assert config["url"] == URL
    assert "hunter2" not in str((config, notes))
    assert "SECRET::" in str(config["headers"])
    assert "was not copied" in notes[0]


@pytest.mark.parametrize(
    "options",
    [
        f"'{URL}?q=kept&api_key=hunter2'",
        f"'{URL}?q=kept&key=hunter2hunter2'",
        f"'{URL}?kept&access_token=hunter2'",
        f"-G {URL} -d q=kept -d appid=hunter2hunter2",
        f"{URL} -d user=kept -d client_secret=hunter2",
        f"{URL} -F user=kept -F password=hunter2",
        f"""{URL} --json '{{"key": "kept", "logins": [{{"apiKey": "hunter2"}}]}}'""",
        f"""{URL} -d '{{"next_token": "kept", "token": "hunter2"}}'""",
        f"{URL} -H 'Content-Type: text/xml' -d '<a><b>kept</b><w:pwd>hunter2</w:pwd></a>'",
    ],
)
def test_a_key_in_the_query_or_the_body_is_left_out_too(options):
    config, (note,) = read_curl(f"curl {options}")
    assert "hunter2" not in str((config, note))
    assert "kept" in str(config)
    assert f"SECRET::{note.split()[-1][:-1]}::" in str(config)


def test_two_keys_of_one_name_become_two_secrets():
    config, _ = read_curl(f"curl '{URL}?token=a' -d token=b")
    assert config["query"] == {"token": "SECRET::token::"}
    assert config["body"] == {"token": "SECRET::token_2::"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wget x", "begin with curl"),
        ("curl -s", "no URL"),
        ("curl a b", "more than one URL"),
        ("curl 'a", "closing quotation"),
        ("curl a -H", "needs a value"),
        ("curl a -d @body.json", "reads a file"),
        ("curl a --proxy b", "--proxy has no counterpart"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_with_its_cause(line, cause):
    with pytest.raises(Invalid, match=cause):
        read_curl(line)


def test_a_browsers_compressions_are_not_asked_for():
    config, _ = read_curl("curl https://example.com -H 'Accept-Encoding: gzip, br' -H 'A: b'")
    assert config["headers"] == {"A": "b"}
