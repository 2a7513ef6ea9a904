from dataclasses import replace

from headrace.engine.declarations.registry import step_types
from headrace.engine.flows import catalogue


def test_a_step_in_a_group_of_its_own_is_listed_last(monkeypatch):
    shout = replace(step_types()["eval"], type="shout", group="Announcements")
    monkeypatch.setattr(catalogue, "step_types", lambda: {"shout": shout, **step_types()})
    steps = catalogue.catalogue.__wrapped__()["steps"]
    assert (steps[0]["group"], steps[-1]["type"]) == ("Logic", "shout")
