"""Masking a secret in whatever spelling it comes back."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.base.scrubbing import Scrubber


def scrubber(*secrets):
    made = Scrubber()
    made.add(*secrets)
    return made


@settings(max_examples=40)
@given(st.text(st.characters(codec="utf-8"), min_size=4, max_size=12), st.integers(0, 2))
def test_every_usual_spelling_is_masked(middle, shift):
    secret = f"k{middle}z"
    masks, escaped = scrubber(secret), json.dumps(secret)[1:-1]
    for spelled in (secret, escaped, quote(secret), quote(quote_plus(secret)), html.escape(secret)):
        assert masks.value({"a": [f"<{spelled}>"]}) == {"a": ["<[secret]>"]}
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        assert "[secret]" in masks.value(encode(b"x" * shift + secret.encode() + b"y").decode())


def test_a_short_secret_is_masked_only_as_a_word_and_a_number_is_masked_too():
    masks = scrubber("pw", "123456")
    assert masks.value(["upward", "x\npw", 123456, 12]) == ["upward", "x\n[secret]", "[secret]", 12]


def test_a_value_without_a_secret_is_not_copied():
    value = {"rows": [1, "two"]}
    assert scrubber("a long secret").value(value) is value
