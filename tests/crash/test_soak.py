"""`make soak`, in small."""

from functools import partial

import pytest

from tests.soak.cluster import STOPS
from tests.soak.soak import faults_of, soak
from tests.support.servers import in_thread

pytestmark = pytest.mark.slow


def test_no_run_is_lost_and_no_write_repeated_while_everything_is_killed(tmp_path):
    seen = in_thread(partial(soak, tmp_path, seed=1, runs=400, faults=faults_of(1, kills=5)))
    assert len(seen["faults"]) == 5


def test_a_rolling_restart_under_load_leaves_no_unknown_outcome(tmp_path):
    seen = in_thread(partial(soak, tmp_path, seed=1, runs=300, faults=STOPS * 2))
    assert (seen["doubts"], seen["idempotent writes sent again"]) == ({}, 0)
    assert seen["tracebacks logged"] == 0
