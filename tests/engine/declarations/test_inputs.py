from decimal import Decimal

import pytest
from pydantic import TypeAdapter, ValidationError

from headrace.engine.declarations.inputs import (
    BadInputs,
    Inputs,
    from_form,
    from_json,
    group_form_values,
)

declared = TypeAdapter(Inputs).validate_python


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ({"type": "number"}, ["9007199254740993"], 9007199254740993),
        ({"type": "number"}, [" 19.990 "], Decimal("19.990")),
        ({"type": "number", "required": True}, ["0"], 0),
        ({"type": "number", "default": 5}, [""], None),
        ({"type": "boolean", "default": True}, [], False),
        ({"type": "boolean"}, ["on"], True),
        ({"type": "textarea", "max": 3}, ["a\r\nb"], "a\nb"),
        ({"type": "date", "min": "2027-01-01"}, ["2027-02-28"], "2027-02-28"),
        ({"type": "email"}, [" manager@example.com "], "manager@example.com"),
        ({"type": "select", "options": [1, 2]}, ["2"], 2),
        ({"type": "multiselect", "options": ["a", "b"]}, ["b", "b"], ["b"]),
        ({"type": "multiselect", "options": ["a", "b"]}, [], []),
    ],
)
def test_typed_text_becomes_a_value_of_the_fields_type(field, typed, value):
    sent = group_form_values([("other", "x"), *(("f", each) for each in typed)])
    values = from_form(declared([{"name": "f"} | field]), sent)
    assert repr(values) == repr({"f": value})


@pytest.mark.parametrize(
    ("field", "given", "message"),
    [
        ({"required": True}, " ", "Fill this in."),
        ({}, 5, "This must be text, not a number."),
        ({"max": 2}, "abc", "Use at most 2 characters."),
        ({"type": "number"}, "NaN", "Enter a number, such as 12.5."),
        ({"type": "number"}, "1,000", "Enter a number, such as 12.5."),
        ({"type": "number"}, True, "Enter a number, such as 12.5."),
        ({"type": "number", "min": 0}, -1, "Enter 0 or more."),
        ({"type": "boolean"}, 1, "This must be true or false."),
        ({"type": "date"}, "2027-02-30", "Enter a date, such as 2027-01-31."),
        ({"type": "date", "max": "2027-01-01"}, "2027-01-02", "Choose 2027-01-01 or earlier."),
        ({"type": "select", "options": ["a", "b"]}, ["a"], "Choose from: a, b."),
        ({"type": "multiselect", "options": [1, 2], "max": 1}, [1, 2], "Choose at most 1."),
    ],
)
def test_a_bad_value_gets_a_message_under_its_field(field, given, message):
    with pytest.raises(BadInputs) as refused:
        from_json(declared([{"name": "f"} | field]), {"f": given})
    assert refused.value.fields == {"f": message}


def test_a_payload_gets_defaults_and_keeps_its_other_keys():
    inputs = declared([{"name": "n", "type": "number", "default": 5}, {"name": "note"}])
    assert from_json(inputs, {"id": 1}) == {"id": 1, "n": 5, "note": None}


def test_a_required_tick_box_must_be_ticked_but_a_caller_may_say_false():
    inputs = declared([{"name": "agree", "type": "boolean", "required": True}])
    assert from_json(inputs, {"agree": False}) == {"agree": False}
    with pytest.raises(BadInputs, match="Tick this"):
        from_form(inputs, {})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([{"name": "a"}, {"name": "a"}], "Two fields are named 'a'"),
        ([{"name": "a", "type": "select"}], "needs options"),
        ([{"name": "a", "type": "number", "min": 2, "max": 1}], "less than min"),
        ([{"name": "a", "type": "number", "max": 1, "default": 2}], "Enter 1 or less"),
    ],
)
def test_fields_that_nobody_could_fill_in_are_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        declared(fields)
