"""The Builder's edits to a document. What an edit does not name stays as it is."""

from headrace.base.data import Json
from headrace.engine.flows.catalogue import object_or_empty

Raw = dict[str, Json]


def _over(old: Json, given: Json) -> Json:
    """The keys of `given` replace those of `old`, and a null takes one out."""
    if type(given) is not dict:
        return given
    merged = object_or_empty(old) | given
    return {key: value for key, value in merged.items() if value is not None or key not in given}


def _box(old: Json, given: Json) -> Json:
    """Another type has another config."""
    was = object_or_empty(old)
    if type(given) is dict and given.get("type", was.get("type")) != was.get("type"):
        was = {key: value for key, value in was.items() if key != "config"}
    return _over(was, given)


def edited(document: Raw, edit: Raw) -> Raw:
    given = dict(edit)
    if "trigger" in edit:
        given["trigger"] = _box(document.get("trigger"), edit["trigger"])
    if type(edit.get("steps")) is dict:
        steps = object_or_empty(document.get("steps"))
        boxes = {name: _box(steps.get(name), box) for name, box in edit["steps"].items()}
        given["steps"] = _over(steps, boxes)
    for key in edit.keys() & {"variables", "settings"}:
        given[key] = _over(document.get(key), edit[key])
    made: Raw = _over(document, given)
    return made
