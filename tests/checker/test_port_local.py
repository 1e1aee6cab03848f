"""What a process keeps between laps lies in `port.local`, and nowhere else on the port."""

import pytest

import shmcons


class Clh(shmcons.Algorithm):
    """Craig, Landin and Hagersten's lock. A process leaves its node behind, and takes its predecessor's."""

    atomics = True

    def __init__(self, procs, layout):
        self.locked, self.tail = layout.add("LOCKED", procs + 1), layout.add("TAIL", 1, initial=procs)

    def process(self, port, seat):
        node = getattr(port.local, "node", seat)
        port.store(self.locked[node], 1)
        predecessor = port.swap(self.tail[0], node)
        while port.load(self.locked[predecessor]):
            pass
        with port.critical():
            pass
        port.store(self.locked[node], 0)
        self.keep(port, node, predecessor)

    def keep(self, port, node, predecessor):
        port.local.node = predecessor


class KeepsItsOwnNode(Clh):
    def keep(self, port, node, predecessor):
        port.local.node = node


class FailsOnItsThirdLap(shmcons.Algorithm):
    def __init__(self, procs, layout):
        layout.add("X", 1)

    def process(self, port, seat):
        port.local.laps = getattr(port.local, "laps", 0) + 1
        port.load(0)
        port.load(0)
        assert port.local.laps < 3


def test_a_lock_that_needs_it_holds_and_its_twin_does_not():
    assert shmcons.check(Clh, require="starvation-free").verdict == "holds"
    found = shmcons.check(KeepsItsOwnNode, require="starvation-free")
    assert found.verdict == "violated"
    assert str(found.counterexample).count("test_port_local.py:") > 10


def test_it_is_part_of_the_state_even_where_the_port_is_dead():
    class Remembers(FailsOnItsThirdLap):
        def process(self, port, seat):
            assert not getattr(port.local, "word", 0)
            port.local.word, load = port.below(2), port.load
            load(0)
            load(0)

    assert shmcons.check(Remembers, 1).verdict == "holds"
    assert shmcons.check(Remembers, 1, forever=True).broken == "exception"


def test_a_counterexample_spans_the_laps():
    found = shmcons.check(FailsOnItsThirdLap, 1, forever=True)
    assert found.broken == "exception"
    assert str(found.counterexample).count("X[0]") == 6


def test_a_successor_starts_afresh():
    def program(port):
        is_fresh = not vars(port.local)
        port.local.has_run = True
        port.load(0)
        return is_fresh

    found = shmcons.explore([program], 1, kills=1, restarts=1)
    assert {results for results, _ in found.outcomes} == {(True,), (None,)}


@pytest.mark.parametrize("tool", [shmcons.simulate, shmcons.run])
def test_runs_have_it(tool):
    assert tool(protocol=Clh, procs=3).violation is None


@pytest.mark.parametrize(
    "keep",
    [
        lambda port: setattr(port, "node", 1),
        lambda port: setattr(port, "load", print),
        lambda port: setattr(port, "local", {}),
        lambda port: vars(port).update(node=1),
    ],
)
def test_any_other_attribute_is_refused(keep):
    class Elsewhere(Clh):
        def keep(self, port, node, predecessor):
            keep(port)

    with pytest.raises(TypeError, match=r"goes in port\.local"):
        shmcons.check(Elsewhere, forever=True)
