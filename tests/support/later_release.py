"""`headrace` as a later release, in which a step's config and an Agent have a new format."""

import json
from functools import partial

from headrace.engine.flows.formats import FLOW_FORMAT
from headrace.features.agents.definition import AGENT_FORMAT
from tests.support.forking import Forked


def upgrade_flow(flow):
    """As if `url` had been called `address`, and the default method had been PUT."""
    flow = json.loads(json.dumps(flow).replace('"address":', '"url":'))
    for step in flow["steps"].values():
        if step["type"] == "http_request":
            step["config"].setdefault("method", "PUT")
    return flow


def upgrade_agent(agent):
    """As if `instructions` had been called `brief`."""
    return {"instructions" if key == "brief" else key: value for key, value in agent.items()}


def _add_upgrades():
    FLOW_FORMAT.upgrades[:], AGENT_FORMAT.upgrades[:] = [upgrade_flow], [upgrade_agent]


later_release = partial(Forked, prepare=_add_upgrades)
