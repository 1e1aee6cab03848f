import ctypes
import os
import signal

import pytest
from handles.agreement_support import Child, file_of, fresh_name, resources

from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.live.lifetime import end_children

name = pytest.fixture(fresh_name)


@pytest.fixture
def block(name):
    return open_named(name, lambda: ({"kind": "test"}, 1))


def take(block, seats):
    with Claim(block) as claim:
        return claim.take(seats)


def test_a_seat_has_one_holder_within_a_process_and_across_a_fork(block):
    with Claim(block) as first, Claim(block) as second:
        assert [first.take(range(2)), second.take(range(2)), take(block, range(2))] == [0, 1, None]
        assert Child(lambda: take(block, range(3))).result() == 2
        assert [is_held(block, seat) for seat in range(3)] == [True, True, False]
    assert take(block, range(2)) == 0


def test_seats_may_lie_past_the_end_of_a_small_block(block):
    with Claim(block) as claim:
        assert (claim.take([4095]), take(block, [4095])) == (4095, None)


def test_a_stopped_holder_keeps_its_seat_and_a_dead_one_does_not(block):
    def hold():
        with Claim(block) as claim:
            claim.take([0])
            signal.raise_signal(signal.SIGSTOP)

    with Child(hold) as holder:
        assert holder.was_struck()
        assert take(block, [0]) is None
    assert take(block, [0]) == 0


def test_a_child_cannot_give_back_its_parents_seat(block):
    with Claim(block) as claim:
        claim.take([0])
        Child(claim.release).result()
        assert is_held(block, 0)


def test_a_child_does_not_keep_its_dead_parents_seat(block):
    running, tell = os.pipe()
    stay, leave = os.pipe()

    def hold_fork_and_die():
        claim = Claim(block)
        claim.take([0])
        if os.fork() == 0:
            os.close(leave)
            os.write(tell, b"!")
            os.read(stay, 1)
            os._exit(0)
        signal.raise_signal(signal.SIGKILL)

    try:
        with Child(hold_fork_and_die) as parent:
            assert parent.was_struck()
            os.read(running, 1)
            assert not is_held(block, 0)
    finally:
        for end in running, tell, stay, leave:
            os.close(end)


def test_release_frees_a_seat_that_a_fork_by_c_code_shares(block):
    with Claim(block) as claim:
        claim.take([0])
        if (pid := ctypes.PyDLL(None).fork()) == 0:  # runs none of Python's hooks
            try:
                signal.pause()
            finally:
                os._exit(0)
    try:
        assert not is_held(block, 0)
    finally:
        end_children([pid])


def test_a_claim_follows_the_block_and_not_its_name(name, block):
    file_of(name).unlink()
    successor = open_named(name, lambda: ({"kind": "test"}, 1))
    with Claim(block) as claim:
        claim.take([0])
        assert (is_held(block, 0), is_held(successor, 0)) == (True, False)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dropped_claim_frees_its_seat_and_descriptor(block):
    before, claim = resources(), Claim(block)
    claim.take([0])
    del claim
    assert not is_held(block, 0)
    assert resources() == before
