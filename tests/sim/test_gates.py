import pytest

import shmcons
from shmcons.examples import Bakery, CasConsensus, Peterson
from shmcons.registers.layout import Layout
from shmcons.sim.registry import BASES, SCHEDULES, schedule_text, schedule_texts
from shmcons.sim.targets import addresses, target_for

WIDE = shmcons.Constants(radix=8, coin_cells=11, coin_fills=4, counting_cells=64)


class Scatter:
    """Each process loads 40 random registers of 40, so lock-step sees no long queue."""

    def __init__(self, procs, layout):
        self.cells = layout.add("a cell", 40).start

    def propose(self, port, bit, seat):
        for _ in range(40):
            port.load_any(self.cells, 40)
        return 0


def simulate(schedule, protocol="gossip", procs=16, seed=1, **more):
    return shmcons.simulate(procs=procs, protocol=protocol, schedule=schedule, seed=seed, **more)


def test_a_trap_gathers_everyone_where_a_butterfly_is_wide_and_few_at_the_default_radix():
    assert simulate("trap@B[0][0][0]", "aumann-bender", 64, constants=WIDE).hot_spot >= 60
    lockstep, trap = (
        simulate(each, "aumann-bender", 64).hot_spot for each in ("lockstep", "trap@B[0][0][0]")
    )
    assert lockstep < trap <= 45


def test_a_pile_finds_a_longer_queue_than_lockstep_without_being_told_where():
    lockstep, pile = (simulate(name, Scatter, 64).hot_spot for name in ("lockstep", "pile"))
    assert lockstep <= 10 and pile >= 25


def test_everybody_ends_up_in_a_least_blocking_set_and_not_in_a_smaller_one():
    def most_held(target):
        report = simulate(f"trap@{target}", procs=64)
        (leaves,) = [region for region in report.evidence.regions if region.name == "LEAF"]
        return report.evidence.contention.hot_spots[addresses([leaves], target)].reshape(-1, 3).max(1).sum()

    assert most_held("LEAF[blocking]") >= 64 > most_held("LEAF[0][0-1][0-2]")


def test_split_sends_every_process_of_the_conciliator_to_the_race():
    assert [simulate("split", "conciliator", seed=seed).fallbacks for seed in range(5)] == [16] * 5


def test_a_wave_comes_when_the_others_store_to_its_registers(tmp_path):
    class Steps(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.cells = layout.add("X", 9, procs)

        def process(self, port, seat):
            for row in range(9):
                port.store(self.cells[row, seat], 1)

    def entered(schedule):
        return sorted(each.entered for each in simulate(schedule, Steps, 4).evidence.outcome.attempts)

    assert entered("lockstep") == [0, 1, 2, 3]
    assert entered("wave@X[5]") == [0, 1, 9, 10]
    assert entered("wave") == [0, 1, 17, 18]


@pytest.mark.parametrize(
    ("schedule", "protocol", "cause"),
    [
        ("balance", "gossip", "no arrays of votes"),
        ("omniscient", "lean", "no arrays of votes"),
        ("trap+balance", "gossip", "no arrays of votes"),
        ("split", "aumann-bender", "no conciliator"),
        ("trap@B[0]", "gossip", "no region B, only RUMOUR"),
        ("wave@RUMOUR[99]", "gossip", "99 is not within 0-"),
        ("pile@RUMOUR[blocking]", "gossip", "not a tree of quorums"),
        ("trap@ROUND", "gossip", "no process came to it"),
    ],
)
def test_a_schedule_that_cannot_act_says_so(schedule, protocol, cause):
    assert cause in simulate(schedule, protocol, 4).warning


@pytest.mark.parametrize("schedule", ["hold", "trap", "pile", "wave", "split", "trap@leaf+split+pct"])
def test_one_that_acts_does_not(schedule):
    assert simulate(schedule).warning is None


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize("schedule", [*SCHEDULES, *(f"wave+split@0-1+pile@1+{base}" for base in BASES)])
def test_every_schedule_copes_with_processes_that_block_and_with_atomics(schedule, memory):
    for seed in range(8):
        for algorithm, procs in (Peterson, 2), (Bakery, 4), (CasConsensus, 3):
            report = simulate(schedule, algorithm, procs, seed, memory=memory)
            assert (report.violation, report.incomplete) == (None, None)
            assert all(attempt["steps"] for attempt in report.attempts)


def test_targets():
    layout = Layout()
    layout.add("x"), layout.add("X", 2, 3), layout.add("T", 1, 4, 2, role="quorum")
    odd = layout.add("no name", 2, 2)
    expected = {
        "x": [0],
        "X[1]": [4, 5, 6],
        "X[*][1-2]": [2, 3, 5, 6],
        "t[Blocking]": [7, 8, 9, 10],
        "3": [3],
    }
    assert {target: addresses(layout.regions, target) for target in expected} == expected
    assert addresses(layout.regions, target_for(odd, 1)) == [17, 18]


def test_schedules_as_people_type_them():
    assert schedule_text(" Trap @ W.mid[0] [3] + HOLD ") == "trap@W.mid[0][3]+hold"
    assert schedule_texts("PCT, pile + hold my:Own") == ["pct", "pile+hold", "my:Own"]


@pytest.mark.parametrize("text", ["", "trip", "trap@", "trap@C[", "hold@C", "hold+trap", "trap+omniscient"])
def test_a_schedule_that_cannot_be_read_is_refused(text):
    with pytest.raises(ValueError, match=r"no schedule|not a set of registers|can take a target"):
        simulate(text)


def test_a_users_scheduler_can_name_an_address_and_see_who_waits_and_what_they_store():
    class Curious(shmcons.SeesValues):
        def start(self):
            (flag,) = self.view.addresses("FLAG[0][1]")
            self.seen = self.view.name(flag), self.view.pending_on(flag), self.word[1], self.memory[flag]

        def pick(self):
            return self.view.runnable[0]

    simulate(curious := Curious(), "conciliator", 4)
    assert curious.seen == ("FLAG[0][1]", [1, 3], 1, 0)
