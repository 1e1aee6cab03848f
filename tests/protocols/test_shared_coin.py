from collections import Counter

import pytest
from protocols.protocol_support import fresh_port, run_part

from shmcons.protocols.binary.coin import SharedCoin
from shmcons.registers.layout import Layout

PROCS = 6
COUNT_BITS, COUNT_MASK, TAG_SHIFT = 25, 2**25 - 1, 50  # a VOTE word is (round, flips, ones)


def toss(schedule, seed):
    layout = Layout()
    coin = SharedCoin(PROCS, layout)
    return run_part(lambda port, bit, seat: coin.vote(port, 1, seat), layout, [0] * PROCS, schedule, seed)


@pytest.mark.parametrize("schedule", ["lockstep", "random", "timesliced", "pct"])
def test_all_see_each_side_with_constant_probability(schedule):
    sides = Counter(frozenset(toss(schedule, seed).decisions) for seed in range(100))
    # Each side takes over 40% of tosses. Fewer than 20 of 100 would happen once in 100,000 sets of seeds.
    assert min(sides[frozenset({0})], sides[frozenset({1})]) >= 20


@pytest.mark.parametrize("schedule", ["lockstep", "solo"])
def test_voting_stops_within_a_batch_each_of_the_quorum(schedule):
    flips = (toss(schedule, 0)["VOTE"] >> COUNT_BITS & COUNT_MASK).sum()
    assert PROCS**2 <= flips < PROCS**2 + PROCS * SharedCoin(PROCS, Layout()).batch


@pytest.mark.parametrize(("ones", "side"), [(0, 0), (2, 0), (3, 1), (4, 1)])
def test_a_successor_keeps_its_predecessors_votes_and_takes_the_majority(ones, side):
    layout = Layout()
    coin, word = SharedCoin(2, layout), 1 << TAG_SHIFT | 4 << COUNT_BITS | ones
    port = fresh_port(layout)
    port.store(0, word)
    assert (coin.vote(port, 1, 0), port.load(0)) == (side, word)


def test_votes_of_an_earlier_round_do_not_count():
    layout = Layout()
    coin = SharedCoin(2, layout)
    port = fresh_port(layout)
    coin.vote(port, 1, 1)
    coin.vote(port, 2, 0)
    assert port.load(0) >> COUNT_BITS == 2 << (TAG_SHIFT - COUNT_BITS) | 4


def test_an_overtaken_process_flips_alone_and_casts_no_vote():
    layout = Layout()
    coin = SharedCoin(2, layout)
    port = fresh_port(layout)
    coin.vote(port, 2, 1)
    assert ({coin.vote(port, 1, 0) for _ in range(40)}, port.load(0)) == ({0, 1}, 0)
