import pytest
from protocols.protocol_support import fresh_port, run

import shmcons
from shmcons.protocols.binary.coin import Coin
from shmcons.protocols.binary.race import Race
from shmcons.registers.layout import Layout

RACE = {"protocol": "aspnes-herlihy"}


@pytest.mark.slow
def test_two_whole_calls_agree_in_every_run_with_any_coin():
    race = Race(2, Layout(), Coin(), last_round=3)

    def proposer(seat):
        def propose(port):
            try:
                return race.propose(port.raw, seat, seat)
            except shmcons.IncompleteError:
                return None

        return propose

    found = shmcons.explore([proposer(0), proposer(1)], words=2)
    assert found.complete
    decisions = {frozenset(results) - {None} for results, _ in found.outcomes}
    assert decisions == {frozenset(), frozenset({0}), frozenset({1})}


@pytest.mark.parametrize("bit", [0, 1])
def test_equal_inputs_are_decided_without_a_coin(bit):
    done = run((bit,) * 5, "random", **RACE)
    assert (done.decisions, done.accesses("VOTE")) == ({bit}, [])


def test_a_process_withdraws_its_preference_before_it_takes_the_coins():
    done = run((0, 1, 0, 1), **RACE)
    own = [divmod(word, 4) for seat, _, word in done.stores("ROUND") if seat == 0]
    assert own[:2] == [(1, 1), (1, 0)]
    assert done.stores("VOTE")


def test_each_word_has_one_writer_and_its_round_never_falls():
    done = run((0, 1, 0, 1, 1), "random", restart=3, **RACE)
    rounds = {}
    for seat, (index,), word in done.stores("ROUND"):
        assert seat == index
        assert word >> 2 >= rounds.get(seat, 0)
        rounds[seat] = word >> 2
    assert (len(rounds), len(done.decisions)) == (5, 1)


def test_a_successor_carries_on_with_its_predecessors_bit():
    layout = Layout()
    race = Race(2, layout, Coin())
    port = fresh_port(layout)
    race.enter(port, 1, 0)
    assert race.propose(port, 0, 0) == 1


def test_the_rounds_end_in_an_error_and_never_wrap():
    layout = Layout()
    race = Race(2, layout, Coin(), last_round=1)
    with pytest.raises(shmcons.IncompleteError, match="all of its 1 rounds"):
        race.propose(fresh_port(layout), 1, 0)
