"""Random flows meet random failures, crashes and people. See tests/scenarios/checks.py for what
must hold. SCENARIO_SEEDS chooses the seeds: one, such as 17, or a range, such as 0-999."""

import os

import pytest

from tests.scenarios.batch import Batch
from tests.support.pages import page_client

_DEFAULT_SEEDS, _SIDE_BY_SIDE = range(24), 100


def batches():
    first, _, last = os.environ.get("SCENARIO_SEEDS", "").partition("-")
    seeds = range(int(first), int(last or first) + 1) if first else _DEFAULT_SEEDS
    return [seeds[start : start + _SIDE_BY_SIDE] for start in range(0, len(seeds), _SIDE_BY_SIDE)]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seeds", batches(), ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")
@pytest.mark.slow
def test_writes_follow_decisions_no_run_is_stuck_and_no_write_is_hidden(new_site, receiver, seeds):
    site = new_site()
    server = site.serve()
    with site.tenant() as api, page_client(api) as pages:
        batch = Batch(site, server, api, pages, receiver, seeds)
        batch.play()
    if reports := [scenario.report() for scenario in batch.scenarios if scenario.faults]:
        pytest.fail("\n\n".join(reports), pytrace=False)
    if len(seeds) >= len(_DEFAULT_SEEDS):
        events = [event for scenario in batch.scenarios for event in scenario.writes.events]
        assert {"happened", "resend", "dropped"} <= {e.what for e in events if e.certain}
