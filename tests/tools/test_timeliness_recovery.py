import pytest

from shmcons.tools.timeliness.group import Belief, Sighting
from shmcons.tools.timeliness.run import Applied, time_recovery


def recovery(*later, until=100):
    """Seat 0, the leader, is killed at time 10. Each sighting is (time, seat, leader, live)."""
    fault = Applied(10, "kill", [0], None, None, [1, 2], old_leader=0)
    seen = [(0, seat, 0, (0, 1, 2)) for seat in range(3)] + list(later)
    time_recovery(fault, [1, 2], [Sighting(*row[:2], Belief(*row[2:], ())) for row in seen], until)
    return fault.new_leader, fault.failover, fault.live_settled


def test_a_failover_ends_with_the_last_survivors_last_change():
    flicker = [(11, 1, 1, (0, 1, 2)), (12, 2, 1, (1, 2)), (13, 2, 2, (1, 2)), (14, 2, 1, (1, 2))]
    assert recovery(*flicker, (17, 1, 1, (1, 2))) == (1, 4, 7)


@pytest.mark.parametrize(
    "sightings",
    [[], [(11, 1, 1, (1, 2))], [(11, 1, 1, (1,)), (11, 2, 2, (2,))], [(101, s, 1, (1, 2)) for s in (1, 2)]],
    ids=["a dead leader", "one survivor only", "two leaders", "after the next fault"],
)
def test_no_time_is_given_for_a_state_that_was_not_reached(sightings):
    assert recovery(*sightings) == (None, None, None)
