"""Programs on which a checker is easily wrong, and what textbook code needs from it."""

import subprocess
import sys
from fractions import Fraction

import pytest
from checker.coins import Walk

import shmcons
from shmcons import examples


class Words(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.words = layout.add("WORD", 2)


def test_a_checkpoint_hides_no_broken_lock():
    class Skipping(Words):
        def process(self, port, seat):
            is_late = port.swap(self.words[0], 1)
            for _ in range(2):
                port.checkpoint()
                port.load(self.words[0])
            if not is_late:
                port.wait_until(lambda: not port.swap(self.words[1], 1))
            with port.critical():
                pass

    assert shmcons.check(Skipping, memory="sc").broken == "mutex"


def test_nor_does_it_in_a_class_that_proposes():
    class Forgetful:
        atomics = True

        def __init__(self, procs, layout):
            self.word = layout.add("WORD", 1)[0]

        def propose(self, port, bit, seat):
            first = port.compare_and_swap(self.word, 0, 1 + bit) or 1 + bit
            for _ in range(3):
                port.checkpoint()
                port.load(self.word)
            return first - 1

    assert shmcons.check(Forgetful).verdict == "holds"


@pytest.mark.parametrize("tries", [2, 3, 30])
def test_a_wait_that_barges_in_after_some_tries_is_caught(tries):
    class Barging(Words):
        def process(self, port, seat):
            left = iter(range(tries))
            port.wait_until(lambda: not port.swap(self.words[0], 1) or next(left, None) is None)
            with port.critical():
                pass
            port.store(self.words[0], 0)

    assert shmcons.check(Barging, memory="sc").broken == "mutex"


def test_a_count_that_nobody_reads_costs_nothing():
    class Counting(Words):
        def process(self, port, seat):
            tries = 0
            while port.swap(self.words[0], 1):
                tries += 1
            port.store(self.words[0], 0)

    assert shmcons.check(Counting, 3).verdict == "holds"


def test_a_lock_may_be_taken_twice_or_for_ever():
    class Twice(examples.Bakery):
        def process(self, port, seat):
            for _ in range(2):
                super().process(port, seat)

    class ForEver(examples.Peterson):
        def process(self, port, seat):
            while True:
                super().process(port, seat)

    assert shmcons.check(Twice).verdict == shmcons.check(ForEver).verdict == "holds"
    assert shmcons.check(ForEver, forever=True).verdict == "holds"


def test_repeating_does_not_excuse_the_single_pass():
    for options in {"forever": True}, {"require": "wait-free"}:
        assert shmcons.check(examples.SplitterDoorFirst, **options).broken == "property"
        assert shmcons.check(examples.RingBufferTailFirst, **options).broken == "linearizability"


def test_a_pass_names_what_it_checked():
    misspelt = type("Misspelt", (examples.Peterson,), {"hold": lambda self, results: False})
    assert shmcons.check(misspelt).checked == ("mutex", "deadlock")
    assert "Checked: holds(results), no deadlock, no exception." in str(shmcons.check(examples.Splitter))


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_an_invariant_is_held_to_every_state(memory):
    class Blip(Words):
        limit = 2

        def process(self, port, seat):
            port.fetch_add(self.words[0], 1)
            port.fetch_add(self.words[0], -1)

        def invariant(self, memory):
            return memory[self.words[0]] <= self.limit

    assert shmcons.check(Blip, 2, memory=memory).checked == ("invariant", "deadlock")
    found = shmcons.check(Blip, 3, memory=memory)
    assert (found.broken, found.reason) == ("property", "the invariant is false, with WORD[0] = 3")
    assert sum(step["register"] is not None for step in found.counterexample) == 3


class ReadersAndWriter(Words):
    """Seat 0 writes. The word counts the readers, or is 100 while it does."""

    writer_waits = True

    def process(self, port, seat):
        while True:
            old = port.load(self.words[0]) if seat or not self.writer_waits else 0
            if old < 100 and port.compare_and_swap(self.words[0], old, old + (1 if seat else 100)) == old:
                break
        with port.critical(shared=seat > 0):
            port.load(self.words[1])
        port.fetch_add(self.words[0], -1 if seat else -100)


@pytest.mark.slow
def test_readers_may_share_a_critical_section_but_not_with_a_writer():
    assert shmcons.check(ReadersAndWriter, 3).verdict == "holds"
    assert shmcons.run(protocol=ReadersAndWriter, procs=4).violation is None
    kinds = [event["kind"] for event in shmcons.simulate(protocol=ReadersAndWriter, procs=6, seed=2).events]
    assert "enter enter" in " ".join(kinds)
    assert shmcons.check(type("Rude", (ReadersAndWriter,), {"writer_waits": False})).broken == "mutex"


def test_16_processes_are_searched():
    class InTurn(Words):
        def process(self, port, seat):
            while port.load(self.words[0]) != seat:
                pass
            with port.critical():
                pass
            port.store(self.words[0], seat + 1)

    assert shmcons.check(InTurn, 16).verdict == "holds"
    with pytest.raises(ValueError, match="from 1 to 16"):
        shmcons.check(InTurn, 17)


@pytest.mark.slow
def test_registers_that_nobody_writes_cost_no_memory():
    source = """
import resource, shmcons, sys
class Wide(shmcons.Algorithm):
    def __init__(self, procs, layout): layout.add("WORD", int(sys.argv[1]))
    def process(self, port, seat):
        for index in range(30): port.store(30 * seat + index, 1)
assert shmcons.check(Wide, 4, memory="sc", max_states=200_000).states == 200_000
assert shmcons.odds(Wide, 4, max_states=2_000).verdict == "incomplete"
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    few, many = (int(subprocess.check_output([sys.executable, "-c", source, n])) for n in ("120", "1000000"))
    assert many < 2 * few


@pytest.mark.parametrize("odds", [10**9, 2**60])
def test_a_rare_exit_is_certain(odds):
    class Retry(Words):
        def process(self, port, seat):
            while not port.load(self.words[0]) and not port.flip(1, odds):
                pass

    found = shmcons.odds(Retry, 1)
    assert (found.least, found.most_steps, found.error) == (1, odds, 0)


@pytest.mark.slow
def test_the_shared_coin_of_four_has_its_known_odds_in_few_states():
    found = shmcons.odds(Walk, 4, event=all)
    assert found.states < 22_656 and abs(found.least - Fraction(325, 1024)) <= found.error
