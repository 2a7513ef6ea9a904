"""Renames steps, and updates the connections and expressions that refer to them."""

import re

from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.declarations.registry import Declaration, Raw
from headrace.engine.declarations.secret_markers import replace_at
from headrace.engine.expressions.templates import references_in
from headrace.engine.flows.catalogue import boxes_in, config_of, object_or_empty
from headrace.engine.flows.document import RESERVED, STEP_ID


def rename_step(document: dict[str, Json], old: str, new: str) -> dict[str, Json]:
    steps = object_or_empty(document.get("steps"))
    if old not in steps:
        raise Invalid(f"There is no step {old[:80]!r}.", "unknown_step")
    if new in RESERVED:
        raise Invalid(f"'{new}' is reserved. Choose another id.", "bad_step_id")
    if not re.fullmatch(STEP_ID, new):
        message = "Start with a lower-case letter; go on with up to 62 of them, digits and _."
        raise Invalid(message, "bad_step_id")
    if new != old and new in steps:
        raise Invalid(f"Another step has the id '{new}'.", "bad_step_id")
    return with_step_ids(document, {old: new})


def for_pasting(copied: dict[str, Json], taken: list[str]) -> dict[str, Json]:
    """The steps of copied text, under ids that are free, and connected only to one another."""
    steps = object_or_empty(copied.get("steps", copied))
    if not steps or not all("type" in object_or_empty(step) for step in steps.values()):
        raise Invalid("The clipboard holds no steps. Copy some from a flow first.", "no_steps")
    used, names = {*taken, *RESERVED, *steps}, {}
    for name in steps:
        names[name], stem, number = name, re.sub(r"_[0-9]+$", "", name)[:55], 1
        while names[name] in used and (number > 1 or name in taken or name in RESERVED):
            number += 1
            names[name] = f"{stem}_{number}"
        used.add(names[name])
    pasted: dict[str, Json] = with_step_ids({"steps": steps}, names, only_these=True)["steps"]
    return pasted


def with_step_ids(
    document: dict[str, Json], names: dict[str, str], only_these: bool = False
) -> dict[str, Json]:
    """Make all the renames in `names` at once."""

    def relinked(to: Json) -> Json:
        if type(to) is dict:
            return {outlet: kept for outlet, each in to.items() if (kept := relinked(each))}
        if type(to) is list:
            return [kept for each in to if (kept := relinked(each))]
        return names.get(to, None if only_these else to) if type(to) is str else to

    result: dict[str, Json] = document | {"steps": {}}
    for name, kind, box in boxes_in(document):
        changed = box | {"next": relinked(box.get("next"))}
        if not changed["next"]:
            del changed["next"]
        if kind and config_of(box):
            changed["config"] = _rewritten(kind, config_of(box), names)
        if name != "trigger":
            result["steps"][names.get(name, name)] = changed
        elif box:
            result["trigger"] = changed
    return result


def _rewritten(kind: Declaration, raw: Raw, names: dict[str, str]) -> Raw:
    for place, text, mode in kind.templates(raw):
        for found in sorted(references_in(text, mode), key=lambda each: each.span, reverse=True):
            old, (start, end) = str(found.keys[0]), found.span
            if names.get(old, old) != old:
                text = f"{text[:start]}.{names[old]}{text[end:]}"
                raw = replace_at(raw, place, lambda _: text)  # noqa: B023 (called at once)
    return raw
