from shmcons.catalogue.setups import set_up
from shmcons.traces.attempts import Attempt, Outcome
from shmcons.traces.safety import find_breach, overlap


def attempt(seat, bit, decision, entered=0, left=1):
    return Attempt(seat, bit, None, decision, 1, False, entered, left, 0)


def find_violation(attempts):
    breach = find_breach(set_up("lean", attempts[-1].seat + 1), Outcome(attempts, None, b"", 0))
    return breach and breach.reason


def test_two_holders_of_one_seat_must_agree():
    assert "agreement" in find_violation([attempt(0, 0, 0), attempt(0, 1, 1)])


def test_the_input_of_a_process_that_died_is_valid():
    assert find_violation([attempt(0, 1, None), attempt(1, 0, 1)]) is None
    assert "validity" in find_violation([attempt(0, 0, None), attempt(1, 0, 1)])


def test_overlap_is_the_most_at_one_moment():
    spans = [(0, 10), (2, 4), (3, 5), (5, 8), (10, 12)]
    assert overlap([attempt(0, 0, 0, *span) for span in spans]) == 3
    assert overlap([attempt(0, 0, 0, *span) for span in [(0, 1), (1, 2)]]) == 1
