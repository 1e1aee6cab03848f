"""C11's orders and the atomics in every driver: the checker, the simulator, real runs and odds."""

import re
from fractions import Fraction

import pytest

import shmcons
from shmcons import examples


def store_buffering(store_order, fence_order=None):
    class StoreBuffering(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.flags = layout.add("FLAG", 2)

        def process(self, port, seat):
            port.store(self.flags[seat], 1, order=store_order)
            if fence_order:
                port.fence(order=fence_order)
            return port.load(self.flags[1 - seat], order="seq_cst")

        def holds(self, results):
            return any(results)

    return StoreBuffering


ON_X86 = [
    ("seq_cst", None, True),
    ("release", None, False),
    ("relaxed", "seq_cst", True),
    ("relaxed", "acq_rel", False),
    ("relaxed", "release", False),
    ("relaxed", "acquire", False),
]


@pytest.mark.parametrize(("store_order", "fence_order", "fences"), ON_X86)
def test_only_seq_cst_empties_the_store_buffer(store_order, fence_order, fences):
    algorithm = store_buffering(store_order, fence_order)
    verdicts = [shmcons.check(algorithm, memory=memory).verdict for memory in ("sc", "tso", "c11")]
    assert verdicts == ["holds", *["holds" if fences else "violated"] * 2]

    broken = 0
    for seed in range(40):
        try:
            shmcons.simulate(protocol=algorithm, procs=2, memory="tso", seed=seed, trace=False)
        except shmcons.ViolationError:
            broken += 1
    assert (broken == 0) == fences


def test_a_seq_cst_store_lands_the_stores_before_it():
    def write(port):
        port.store(0, 1)
        port.store(1, 1, order="seq_cst")

    found = shmcons.explore([write, lambda port: (port.load(1), port.load(0))], 2, "tso")
    assert {results[1] for results, _ in found.outcomes} == {(0, 0), (0, 1), (1, 1)}


class Bits(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.word = layout.add("WORD", 1, initial=0b1100)[0]

    def process(self, port, seat):
        port.store(self.word, port.load(self.word, order="plain"), order="seq_cst")
        port.fence("acq_rel")
        return (
            port.fetch_or(self.word, 2**63 | 0b0110, order="seq_cst"),
            port.fetch_and(self.word, ~0b1000, order="release"),
            port.compare_and_swap(self.word, 0, 1, order="seq_cst", failure="relaxed"),
        )

    def holds(self, results):
        return results == ((0b1100, 2**63 | 0b1110, 2**63 | 0b0110),)


@pytest.mark.parametrize(
    "holds",
    [
        *(
            lambda memory=memory: shmcons.check(Bits, 1, memory=memory).verdict == "holds"
            for memory in ("sc", "tso", "c11")
        ),
        lambda: shmcons.simulate(protocol=Bits, procs=1, memory="tso").violation is None,
        lambda: shmcons.run(protocol=Bits, procs=1).memory["WORD"][0] == 2**63 | 0b0110,
        lambda: shmcons.odds(Bits, 1, event=lambda results: Bits.holds(None, results)).least == Fraction(1),
    ],
    ids=["sc", "tso", "c11", "simulate", "run", "odds"],
)
def test_the_atomics_mean_the_same_in_every_driver(holds):
    assert holds()


class OnceCell(shmcons.Algorithm):
    """Each builds a value and offers it. The loser reads the winner's."""

    atomics = True
    orders = ()

    def __init__(self, procs, layout):
        self.winner, self.values = layout.add("WINNER", 1)[0], layout.add("VALUE", procs)

    def process(self, port, seat):
        port.store(self.values[seat], 7, order="plain")
        winner = port.compare_and_swap(self.winner, 0, seat + 1, **dict(self.orders)) or seat + 1
        return port.load(self.values[winner - 1], order="plain")


@pytest.mark.parametrize(
    ("orders", "broken"),
    [
        ({"order": "release", "failure": "acquire"}, None),
        ({"order": "acq_rel"}, None),
        ({"order": "release"}, "data race"),
        ({"order": "acq_rel", "failure": "relaxed"}, "data race"),
        ({"order": "seq_cst", "failure": "relaxed"}, "data race"),
        ({"order": "acquire", "failure": "acquire"}, "data race"),
    ],
)
def test_a_failure_has_its_own_order(orders, broken):
    found = shmcons.check(type("Once", (OnceCell,), {"orders": tuple(orders.items())}), memory="c11")
    assert found.broken == broken and "data race" in found.checked


def test_a_counterexample_marks_both_accesses_of_a_race(tmp_path):
    found = shmcons.check(examples.ReferenceCountRelaxed, memory="c11")
    assert re.fullmatch(
        r"a data race on DATA\[0\]: neither .* plain load nor .* plain store .*", found.reason
    )
    found.counterexample.save(tmp_path / "race")
    for recording in found.counterexample, shmcons.replay(tmp_path / "race"):
        marked = {number: step for number, step in enumerate(recording, 1) if step["note"]}
        (first, load), (second, store) = marked.items()
        assert (load["kind"], store["kind"], load["register"]) == ("load", "store", "DATA[0]")
        assert load["note"] == f"data race with step {second}" and store["note"].endswith(f"step {first}")
        assert str(recording).count("data race with step") == 2


def test_races_are_judged_only_under_c11():
    found = shmcons.check(examples.ReferenceCountRelaxed, memory="tso")
    assert found.verdict == "holds" and "data race" not in found.checked


def test_a_race_is_found_on_a_register_that_turns_plain_late():
    def early(port):
        port.load(0)
        port.store(1, 1)

    def late(port):
        while not port.load(1, order="acquire"):
            pass
        port.store(0, 1, order="plain")

    found = shmcons.explore([early, late], 2, "c11")
    assert [found.trace[index][:3] for index in found.race] == [(0, "load", 0), (1, "store", 0)]


def test_fences_are_advised_against_a_race():
    class Message(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.data, self.flag = layout.add("DATA", 1)[0], layout.add("FLAG", 1)[0]

        def process(self, port, seat):
            if seat == 0:
                port.store(self.data, 1, order="plain")
                port.store(self.flag, 1)
            elif port.load(self.flag):
                port.load(self.data, order="plain")

    found = shmcons.check(Message, memory="c11", fences=True)
    assert found.broken == "data race"
    assert [each["source"][:21] for each in found.fences] == [
        "port.store(self.data,",
        "elif port.load(self.f",
    ]


class SeqCstPeterson(shmcons.Algorithm):
    unlock = "seq_cst"

    def __init__(self, procs, layout):
        self.flag, self.turn, self.data = (
            layout.add("FLAG", 2),
            layout.add("TURN", 1)[0],
            layout.add("DATA", 1),
        )

    def process(self, port, seat):
        port.store(self.flag[seat], 1, "seq_cst")
        port.store(self.turn, 1 - seat, "seq_cst")
        while port.load(self.flag[1 - seat], "seq_cst") and port.load(self.turn, "seq_cst") != seat:
            pass
        with port.critical():
            port.store(self.data[0], seat, "plain")
        port.store(self.flag[seat], 0, self.unlock)


@pytest.mark.parametrize(
    ("unlock", "broken"), [("seq_cst", None), ("release", None), ("relaxed", "data race")]
)
def test_a_lock_of_seq_cst_accesses_on_every_lap(unlock, broken):
    lock = type("Lock", (SeqCstPeterson,), {"unlock": unlock})
    found = shmcons.check(lock, memory="c11", require="starvation-free")
    assert found.broken == broken
    assert unlock != "seq_cst" or found.cut_off == 0


def test_a_seq_cst_spin_comes_round_with_no_bound():
    def lock(port):
        while port.swap(0, 1, order="seq_cst"):
            pass
        port.store(1, port.load(1, order="plain") + 1, order="plain")
        port.store(0, 0, order="release")

    found = shmcons.explore([lock] * 3, 2, "c11")
    assert (found.complete, found.cut_off, {words for _, words in found.outcomes}) == (True, 0, {(0, 3)})


def test_a_state_may_be_wider_and_longer_than_a_byte_can_count():
    def write(port):
        for address in range(150):
            port.store(address, address + 1)
        port.store(150, 1, order="release")

    def read(port):
        return port.load(150, order="acquire") and port.load(149)

    found = shmcons.explore([write, read], 151, "c11")
    assert found.outcomes == {((None, seen), (*range(1, 151), 1)) for seen in (0, 150)}
