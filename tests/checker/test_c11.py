"""memory="c11", beside the axioms of RC11 and the known answers of the litmus families.

SHMCONS_PROGRAMS=20000 tries that many random programs.
"""

import os
from random import Random

import pytest
from checker import rc11
from checker.litmus_programs import as_program, draw_cycle, draw_threads, outcomes, parse
from support import command_json, copy_unbuilt

import shmcons
from shmcons import examples

PROGRAMS = int(os.environ.get("SHMCONS_PROGRAMS", 60))

# The threads, their loads in order, the final words that matter, and whether RC11 allows it.
LITMUS = {
    "MP": (["x=1 y=1", "y x"], (1, 0), {}, True),
    "MP, release only": (["x=1 y=1.rel", "y x"], (1, 0), {}, True),
    "MP, acquire only": (["x=1 y=1", "y.acq x"], (1, 0), {}, True),
    "MP, release and acquire": (["x=1 y=1.rel", "y.acq x"], (1, 0), {}, False),
    "MP, fences": (["x=1 fence y=1", "y fence x"], (1, 0), {}, False),
    "MP, a later store does not release": (["x=1 y=1.rel y=2", "y.acq x"], (2, 0), {}, True),
    "MP, an atomic passes a release on": (["x=1 y=1.rel", "y~2", "y.acq x"], (1, 2, 0), {}, False),
    "MP, another's store does not": (["x=1 y=1.rel", "y y=2", "y.acq x"], (1, 2, 0), {}, True),
    "SB, release and acquire": (["x=1.rel y.acq", "y=1.rel x.acq"], (0, 0), {}, True),
    "SB, atomics": (["x~1.both y.acq", "y~1.both x.acq"], (0, 0, 0, 0), {}, True),
    "SB, fences": (["x=1 fence y", "y=1 fence x"], (0, 0), {}, False),
    "LB": (["x y=1", "y x=1"], (1, 1), {}, False),
    "2+2W": (["x=1.rel y=2.rel", "y=1.rel x=2.rel"], (), {0: 1, 1: 1}, True),
    "2+2W, fences": (["x=1 fence y=2", "y=1 fence x=2"], (), {0: 1, 1: 1}, False),
    "S": (["x=2 y=1", "y x=1"], (1,), {0: 2}, True),
    "S, release and acquire": (["x=2 y=1.rel", "y.acq x=1"], (1,), {0: 2}, False),
    "R, fences": (["x=1 fence y=1", "y=2 fence x"], (0,), {1: 2}, False),
    "WRC": (["x=1", "x y=1", "y x"], (1, 1, 0), {}, True),
    "WRC, release and acquire": (["x=1", "x y=1.rel", "y.acq x"], (1, 1, 0), {}, False),
    "ISA2": (["x=1 y=1.rel", "y.acq z=1.rel", "z.acq x"], (1, 1, 0), {}, False),
    "RWC, fences": (["x=1", "x fence y", "y=1 fence x"], (1, 0, 0), {}, False),
    "IRIW, acquires": (["x=1.rel", "y=1.rel", "x.acq y.acq", "y.acq x.acq"], (1, 0, 1, 0), {}, True),
    "IRIW, fences": (["x=1", "y=1", "x fence y", "y fence x"], (1, 0, 1, 0), {}, False),
    "CoRR": (["x=1 x=2", "x x"], (2, 1), {}, False),
    "a fence comes before one that caused it": (["x=1 fence y=1", "y z=1", "z fence x"], (1, 1, 0), {}, True),
    "MP, a release and an acquire fence": (["x=1 fence.rel y=1", "y fence.acq x"], (1, 0), {}, False),
    "MP, those fences swapped": (["x=1 fence.acq y=1", "y fence.rel x"], (1, 0), {}, True),
    "MP, a failure that acquires": (["x=1 y=1.rel", "y?2..acq x"], (1, 0), {}, False),
    "MP, a failure that does not": (["x=1 y=1.rel", "y?2.sc x"], (1, 0), {}, True),
    "SB, acq_rel fences": (["x=1 fence.both y", "y=1 fence.both x"], (0, 0), {}, True),
    "SB, seq_cst": (["x=1.sc y.sc", "y=1.sc x.sc"], (0, 0), {}, False),
    "SB, seq_cst and a fence": (["x=1.sc y.sc", "y=1 fence x"], (0, 0), {}, False),
    "SB, one load only acquires": (["x=1.sc y.sc", "y=1.sc x.acq"], (0, 0), {}, True),
    "2+2W, seq_cst": (["x=1.sc y=2.sc", "y=1.sc x=2.sc"], (), {0: 1, 1: 1}, False),
    "IRIW, seq_cst": (["x=1.sc", "y=1.sc", "x.sc y.sc", "y.sc x.sc"], (1, 0, 1, 0), {}, False),
    "IRIW-acq-sc": (["x=1.sc", "y=1.sc", "x.acq y.sc", "y.acq x.sc"], (1, 0, 1, 0), {}, True),
    "RWC, an acquire": (["x=1.sc", "x.acq y.sc", "y=1.sc x.sc"], (1, 0, 0), {}, True),
    "RWC, one fence": (["x=1.sc", "x fence y", "y=1.sc x.sc"], (1, 0, 0), {}, False),
    "Z6.U": (["x=1.sc y=1.rel", "y~2.sc y", "y=3.sc x.sc"], (1, 3, 0), {}, True),
    "W+RWC": (["x=1 z=1.rel", "z.acq fence y", "y=1 fence x"], (1, 0, 0), {}, False),
    "W+RWC, seq_cst": (["x=1.sc z=1.rel", "z.acq y.sc", "y=1.sc x.sc"], (1, 0, 0), {}, False),
    "a release at the same place": (["x=1.sc x=2.rel", "x.acq y.sc", "y=1.sc x.sc"], (2, 0, 0), {}, True),
    "an acquire at the same place": (
        ["x=1.sc y=1.rel", "y.acq y.sc", "y=2.sc x.sc"],
        (1, 1, 0),
        {1: 2},
        True,
    ),
    "a load comes before a store that caused it": (["x=1.sc y=1.sc", "y x.sc"], (1, 0), {}, True),
    # In each of these an event could go before the one that caused it, but for one kind of edge of psc.
    "RWC, seq_cst": (["x=1.sc z=1", "x.sc y.sc", "y=1.sc x.sc"], (1, 0, 0), {}, False),
    "WRW+WR, caused": (["x=1.sc z=1", "x.sc y=1.sc", "z y=2.sc x.sc"], (1, 1, 0), {1: 2}, False),
    "RWC, twice": (["x=2.sc x=1", "x.acq x.sc y.sc", "y=2.sc x.sc"], (2, 1, 0, 0), {}, False),
    "R, caused": (["x=1.sc y=1.sc z=1", "z y=0 y=2.sc x.sc"], (1, 0), {1: 2}, False),
    "2+2W, caused": (["x=1.sc y=2.sc z=1", "z y=1.sc x=2.sc"], (1,), {0: 1, 1: 1}, False),
    "W+RWC, staying put": (["x=1.sc z=1.rel", "z.acq y y.sc", "y=1.sc x.sc"], (1, 0, 0, 0), {}, False),
    "a fence and a later store": (["x=1 fence y=1", "y y=2 y=3", "y fence x"], (1, 3, 0), {}, False),
    "a fence and an older load": (["x=1 fence y z=1", "z y=1", "y fence x"], (0, 1, 1, 0), {}, False),
    "the same, stored first": (
        ["x=1 fence y z=1", "y=1", "z z=2", "z y fence x"],
        (0, 1, 2, 1, 0),
        {},
        False,
    ),
    "SB with a fence, caused": (["y=1.sc x.sc z=1", "x=1 z fence y"], (0, 1, 0), {}, False),
    "two atomics do not read one store": (["x?1", "x?2"], (0, 0), {}, False),
}


@pytest.mark.parametrize("name", LITMUS)
def test_the_known_answer(name):
    texts, loads, final, is_allowed = LITMUS[name]
    threads = [parse(text) for text in texts]
    found = outcomes(threads)
    assert found == rc11.outcomes(threads, 3)
    assert is_allowed == any(
        sum(results, ()) == loads and all(words[at] == word for at, word in final.items())
        for results, words in found
    )


@pytest.mark.parametrize(
    ("texts", "races"),
    [
        (["x=1.na y=1.rel", "y~0.acq x.na"], True),  # the swap may come first
        (["x=1.na", "x.sc"], True),
        (["x.na", "x~1.sc"], True),
        (["x.na", "x.na x"], False),
        (["x=1.na x.na x=2.na", "y=1.na"], False),
    ],
)
def test_the_known_races(texts, races):
    threads = [parse(text) for text in texts]
    assert outcomes(threads) == rc11.outcomes(threads, 3)
    assert (outcomes(threads) == rc11.DATA_RACE) == races


@pytest.mark.slow
@pytest.mark.parametrize("draw", [draw_threads, draw_cycle])
def test_random_programs_have_exactly_the_outcomes_that_the_axioms_allow(draw):
    weaker = 0
    for seed in range(PROGRAMS):
        threads = draw(Random(seed))
        found = outcomes(threads)
        assert found == rc11.outcomes(threads, 3), seed
        weaker += found == rc11.DATA_RACE or found > outcomes(threads, "sc")
    assert weaker >= PROGRAMS // 30


@pytest.mark.slow
def test_a_spin_has_the_outcomes_of_one_load_that_succeeds():
    ended = 0
    for seed in range(PROGRAMS // 2):
        first, *others = draw_threads(random := Random(seed))
        spin = (
            random.randrange(2),
            random.randrange(2),
            random.choice(["relaxed", "acquire", "seq_cst"]),
            None,
        )
        found = shmcons.explore(map(as_program, [[("spin", *spin), *first[1:]], *others]), 2, "c11")
        expected = rc11.outcomes([[rc11.Instruction("load", *spin), *first[1:]], *others], 2)
        assert (found.cap, found.cut_off) == (None, 0), seed
        assert found.outcomes == {outcome for outcome in expected if outcome[0][0][0]}, seed
        ended += bool(found.outcomes)
    assert ended >= PROGRAMS // 8


@pytest.mark.slow
def test_the_interpreted_machine_has_the_same_states(tmp_path):
    copy_unbuilt(tmp_path)
    arguments = "check", "--protocol=shmcons.examples:ChaseLevDeque", "--memory=c11"
    found = command_json(*arguments, cwd=tmp_path)
    assert (found["engine"], found["verdict"]) == ("interpreted", "holds")
    assert found["states"] == shmcons.check(examples.ChaseLevDeque, memory="c11").states


@pytest.mark.parametrize("memory", ["sc", "tso"])
def test_orders_change_nothing_under_the_other_models(memory):
    ordered, plain = ["x=1.rel y.acq z=1.rel", "y=1.rel z.acq x.acq"], ["x=1 y z=1", "y=1 z x"]
    found = [outcomes([list(parse(text)) for text in texts], memory) for texts in (ordered, plain)]
    assert found[0] == found[1]


@pytest.mark.parametrize(("order", "seen"), [("acquire", {1}), ("relaxed", {0, 1})])
def test_a_spin_ends_and_is_no_deadlock(order, seen):
    def send(port):
        port.store(0, 1)
        port.store(1, 1, order="release")

    def receive(port):
        while not port.load(1, order=order):
            pass
        return port.load(0)

    found = shmcons.explore([send, receive], 2, "c11")
    assert (found.complete, found.cut_off) == (True, 0)
    assert {results[1] for results, _ in found.outcomes} == seen


@pytest.mark.parametrize(("order", "broken"), [("release", None), ("relaxed", "property")])
def test_a_lock_protects_its_data_only_with_a_release(order, broken):
    class Counter(shmcons.Algorithm):
        atomics = True

        def __init__(self, procs, layout):
            self.lock, self.count = layout.add("LOCK", 1), layout.add("COUNT", 1)

        def process(self, port, seat):
            while port.swap(self.lock[0], 1):
                pass
            count = port.load(self.count[0])
            port.store(self.count[0], count + 1)
            port.store(self.lock[0], 0, order=order)
            return count

        def holds(self, results):
            return sorted(results) == [0, 1, 2]

    found = shmcons.check(Counter, 3, memory="c11")
    assert (found.broken, found.cut_off) == (broken, 0)


def test_a_counterexample_shows_which_older_store_a_load_saw(tmp_path):
    found = shmcons.check(examples.Seqlock, memory="c11")
    assert "return (1, 0)" in found.reason
    found.counterexample.save(tmp_path / "torn")
    assert "loads COUNT[0]: 0 (older: the initial word)" in str(shmcons.replay(tmp_path / "torn"))

    def count(port):
        port.store(0, 1)
        port.store(0, 2)
        port.store(1, 1)

    def read(port):
        return port.load(1), port.load(0)

    found = shmcons.explore([count, read], 2, "c11", invariant=lambda results, _: results[1] != (1, 1))
    ((load, store),) = found.older.items()
    assert (found.trace[load], found.trace[store]) == ((1, "load", 0, 1), (0, "store", 0, 1))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda port: port.load(0, order="release"), "order must be one of 'plain', 'relaxed', 'acquire'"),
        (lambda port: port.store(0, 1, order="acquire"), "'release', 'seq_cst', not 'acquire'"),
        (lambda port: port.fence("relaxed"), "order must be one of 'acquire'"),
        (lambda port: port.fetch_or(0, 1, order="plain"), "not 'plain'"),
        (lambda port: port.compare_and_swap(0, 0, 1, failure="release"), "failure must be one of"),
    ],
)
def test_a_wrong_order_is_named(program, message):
    with pytest.raises(ValueError, match=message):
        shmcons.explore([program], memory="c11")
