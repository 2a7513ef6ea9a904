"""Replays through the API, with the draft changed or as it is."""

import copy

from tests.support.api import ok
from tests.support.calls import call, respond


def orders(url):
    """Looks a price up, and orders if the total is over 100."""
    total = "{{ $.trigger.count * $.price.body.price }}"
    check = {"type": "condition", "config": {"test": "$.trigger.count * $.price.body.price > 100"}}
    return {
        "price": call(f"{url}/price", "GET", "large"),
        "large": check | {"next": {"then": "order", "else": "decline"}},
        "order": call(f"{url}/orders", then="accept", body={"total": total, "id": "{{ uuid() }}"}),
        "accept": respond({"total": total}),
        "decline": respond("Too small"),
    }


def edited(document, edits):
    """`edits` maps dotted paths to new values. None removes one."""
    document = copy.deepcopy(document)
    for path, value in edits.items():
        *above, last = path.split(".")
        place = document
        for key in above:
            place = place.setdefault(key, {})
        if value is None:
            del place[last]
        else:
            place[last] = value
    return document


def save(flow, edits):
    ok(flow.api.put(flow.path, json=edited(ok(flow.api.get(flow.path)), edits)))


def replay(flow, edits=None, **fields):
    """The report's runs, oldest first."""
    if edits:
        fields["document"] = edited(ok(flow.api.get(flow.path)), edits)
    return ok(flow.api.post(f"{flow.path}/replay", json=fields))["runs"][::-1]


def said(flow, edits=None):
    """For each run, the messages of its findings."""
    return [[finding["message"] for finding in run["findings"]] for run in replay(flow, edits)]


def verdicts(flow, edits=None):
    return [run["verdict"] for run in replay(flow, edits)]
