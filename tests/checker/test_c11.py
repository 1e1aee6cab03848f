"""memory="c11", beside the axioms of RC11 and the known answers of the litmus families.

SHMCONS_PROGRAMS=20000 tries that many random programs.
"""

import os
from random import Random

import pytest
import rc11

import shmcons
from shmcons import examples

PROGRAMS = int(os.environ.get("SHMCONS_PROGRAMS", 60))
ORDERS = {"acq": "acquire", "rel": "release", "both": "acq_rel", "": "relaxed"}


def parse(text):
    """Such as 'x=1.rel fence y.acq x~2 y?3': store, fence, load, swap, and swap if 0."""
    for operation in text.split():
        access, _, order = operation.partition(".")
        if access == "fence":
            yield "fence", None, None, "fence"
        else:
            kind = {"": "load", "=": "store", "~": "swap", "?": "cas"}[access[1:2]]
            yield kind, "xyz".index(access[0]), int(access[2:] or 0), ORDERS[order]


def as_program(thread):
    def program(port):
        loaded = []
        for kind, address, word, order in thread:
            if kind == "fence":
                port.fence()
            elif kind == "store":
                port.store(address, word, order=order)
            elif kind == "spin":
                while not (found := port.load(address, order=order)):
                    if word:
                        port.fence()
                loaded.append(found)
            elif kind == "load":
                loaded.append(port.load(address, order=order))
            elif kind == "swap":
                loaded.append(port.swap(address, word, order=order))
            else:
                loaded.append(port.compare_and_swap(address, 0, word, order=order))
        return tuple(loaded)

    return program


def outcomes(threads, memory="c11", words=3):
    found = shmcons.explore(map(as_program, threads), words, memory)
    assert (found.complete, found.cut_off) == (True, 0)
    return found.outcomes


# The threads, their loads in order, the final words that matter, and whether RC11 allows it.
LITMUS = {
    "MP": (["x=1 y=1", "y x"], (1, 0), {}, True),
    "MP, release only": (["x=1 y=1.rel", "y x"], (1, 0), {}, True),
    "MP, acquire only": (["x=1 y=1", "y.acq x"], (1, 0), {}, True),
    "MP, release and acquire": (["x=1 y=1.rel", "y.acq x"], (1, 0), {}, False),
    "MP, fences": (["x=1 fence y=1", "y fence x"], (1, 0), {}, False),
    "MP, a later store releases too": (["x=1 y=1.rel y=2", "y.acq x"], (2, 0), {}, False),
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
    "two atomics do not read one store": (["x?1", "x?2"], (0, 0), {}, False),
}


@pytest.mark.parametrize("name", LITMUS)
def test_the_known_answer(name):
    texts, loads, final, is_allowed = LITMUS[name]
    threads = [list(parse(text)) for text in texts]
    found = outcomes(threads)
    assert found == rc11.outcomes(threads, 3)
    assert is_allowed == any(
        sum(results, ()) == loads and all(words[at] == word for at, word in final.items())
        for results, words in found
    )


def draw_threads(random):
    """Words repeat, since the search merges stores that are alike."""
    lengths = random.choice([(3, 3), (4, 3), (4, 4), (3, 2, 2), (3, 3, 2), (2, 2, 2, 1)])
    forms = ["{}", "{}", "{}.acq", "{}={}", "{}={}", "{}={}.rel", "fence", "fence"]
    forms += [f"{{}}{random.choice('~?')}{{}}.{random.choice(list(ORDERS))}"]
    return [
        [
            *parse(
                " ".join(
                    random.choice(forms).format(random.choice("xy"), random.randrange(3)) for _ in range(n)
                )
            )
        ]
        for n in lengths
    ]


def test_random_programs_have_exactly_the_outcomes_that_the_axioms_allow():
    weaker = 0
    for seed in range(PROGRAMS):
        threads = draw_threads(Random(seed))
        found, under_sc = outcomes(threads, words=2), outcomes(threads, "sc", words=2)
        assert under_sc <= found == rc11.outcomes(threads, 2), seed
        weaker += found != under_sc
    assert weaker >= PROGRAMS // 30


def test_a_spin_has_the_outcomes_of_one_load_that_succeeds():
    ended = 0
    for seed in range(PROGRAMS // 2):
        first, *others = draw_threads(random := Random(seed))
        spin = random.randrange(2), random.randrange(2), random.choice(["relaxed", "acquire"])
        found = shmcons.explore(map(as_program, [[("spin", *spin), *first[1:]], *others]), 2, "c11")
        expected = rc11.outcomes([[("load", *spin), *first[1:]], *others], 2)
        assert (found.cap, found.cut_off) == (None, 0), seed
        assert found.outcomes == {outcome for outcome in expected if outcome[0][0][0]}, seed
        ended += bool(found.outcomes)
    assert ended >= PROGRAMS // 8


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


def test_a_wrong_order_is_named():
    with pytest.raises(ValueError, match=r"for seq_cst, use port\.fence"):
        shmcons.explore([lambda port: port.load(0, order="seq_cst")], memory="c11")
