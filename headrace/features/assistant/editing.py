"""Applies the Builder's edits to a flow document. Keys that an edit omits stay as they are."""

from headrace.base.data import Json
from headrace.engine.flows.catalogue import object_or_empty

Raw = dict[str, Json]


def _merge(old: Json, patch: Json) -> Json:
    """The keys of `patch` replace those of `old`, and a null removes its key."""
    if type(patch) is not dict:
        return patch
    merged = object_or_empty(old) | patch
    return {key: value for key, value in merged.items() if value is not None or key not in patch}


def _merge_node(old: Json, patch: Json) -> Json:
    """Merge a step or the trigger. If its type changes, the old config is dropped."""
    current = object_or_empty(old)
    if type(patch) is dict and patch.get("type", current.get("type")) != current.get("type"):
        current = {key: value for key, value in current.items() if key != "config"}
    return _merge(current, patch)


def edited(document: Raw, edit: Raw) -> Raw:
    patch = dict(edit)
    if "trigger" in edit:
        patch["trigger"] = _merge_node(document.get("trigger"), edit["trigger"])
    if type(edit.get("steps")) is dict:
        steps = object_or_empty(document.get("steps"))
        merged = {name: _merge_node(steps.get(name), step) for name, step in edit["steps"].items()}
        patch["steps"] = _merge(steps, merged)
    for key in edit.keys() & {"variables", "settings"}:
        patch[key] = _merge(document.get(key), edit[key])
    result: Raw = _merge(document, patch)
    return result
