import pytest

from tests.support.drills import Drill


@pytest.mark.slow
def test_keys_limits_and_priorities_hold_on_three_workers_when_one_is_killed(new_site, receiver):
    drill = Drill(new_site(), receiver, slots=1)
    assert drill.ordered_keys(keys=5, each=10)["resent"] == 1
    assert drill.limit_of_two(30)["resent"] == 1
    assert drill.priorities(each=8)["resent"] == 1
