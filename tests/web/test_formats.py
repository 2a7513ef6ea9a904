import json

import pytest

from headrace.web.html.filters import duration, script_json


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0, "<1 ms"),
        (0.0124, "12 ms"),
        (0.9999, "1 s"),
        (59.99, "1 min"),
        (61, "1 min 1 s"),
        (3601, "1 h"),
        (90_000, "1 d 1 h"),
    ],
)
def test_a_duration_is_written_in_its_two_largest_units(seconds, words):
    assert duration(seconds) == words


def test_json_cannot_end_its_script_element():
    value = {"</script><!--": 2**70}
    assert "<" not in script_json(value)
    assert json.loads(script_json(value)) == value
