import dataclasses

import pytest
from support import command_json

import shmcons
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.sim.registry import SCHEDULES, VALUE_OBLIVIOUS

AGAINST_TOURNAMENT = "depose", "ambush", "stampede"
AIMED_AT = {
    **dict.fromkeys(["hold", "dawdle", "freeze", "balance", "omniscient"], "aumann-bender"),
    **dict.fromkeys(AGAINST_TOURNAMENT, "tournament"),
}


class Backwards(shmcons.Scheduler):
    def pick(self):
        return self.view.runnable[-1]


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_seed_repeats_exactly(schedule, memory):
    options = {"protocol": AIMED_AT.get(schedule, "gossip"), "schedule": schedule, "memory": memory}
    first, again, other = (
        shmcons.simulate(procs=5, kill=1, restart=1, seed=seed, **options) for seed in (1, 1, 2)
    )
    assert dataclasses.replace(first, seconds=0) == dataclasses.replace(again, seconds=0)
    assert first.work != other.work
    assert sorted(filter(None, (attempt["fault"] for attempt in first.attempts))) == ["kill", "restart"]


@pytest.mark.slow
def test_the_command_gives_what_the_library_gives():
    shown = command_json("simulate", "--procs", 4, "--schedule", "PCT", "--seed", 3, "--kill", 1)
    assert {**shmcons.simulate(procs=4, schedule="pct", seed=3, kill=1).to_dict(), "seconds": 0} == {
        **shown,
        "seconds": 0,
    }


def test_theorem_1_in_lockstep():
    at_64, at_65 = (shmcons.simulate(procs=procs, schedule="lockstep", seed=1) for procs in (64, 65))
    assert (at_64.overlap, at_64.fallbacks) == (64, 0)
    assert at_64.work <= 1_008_000 and at_64.hot_spot <= 14 and at_64.hotness <= 140
    assert at_65.work <= 1.2 * at_64.work


def test_the_conciliator_gathers_everyone_on_one_register():
    assert shmcons.simulate(procs=1024, schedule="lockstep", protocol="conciliator", seed=1).hot_spot >= 512


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_solo_has_no_contention_and_decides_the_first_input(protocol):
    report = shmcons.simulate([1, 0, 0], schedule="solo", protocol=protocol, seed=1)
    assert (report.value, report.hot_spot, report.contention_cost, report.overlap) == (1, 1, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("schedule", [each for each in VALUE_OBLIVIOUS if each not in AGAINST_TOURNAMENT])
def test_no_value_oblivious_schedule_forces_alternate(schedule):
    assert not any(shmcons.simulate(schedule=schedule, seed=seed, trace=False).fallbacks for seed in range(5))


def test_a_scheduler_that_sees_values_forces_alternate_and_is_still_safe():
    report = shmcons.simulate(procs=64, schedule="omniscient", seed=1, trace=False)
    assert report.fallbacks > 0
    assert report.decisions == [report.value] * 64


@pytest.mark.slow
def test_hold_spoils_the_count_when_its_inputs_are_few():
    few = shmcons.Constants(counting_cells=256, counting_inputs=1, counting_input_fills=8)
    assert any(
        shmcons.simulate(procs=64, schedule="hold", seed=seed, constants=few, trace=False).fallbacks
        for seed in range(5)
    )


def test_a_users_scheduler_is_obeyed_and_shown_no_value():
    scheduler = Backwards()
    assert shmcons.simulate([0, 0, 1], schedule=scheduler).value == 1
    assert list(vars(scheduler)) == ["view"]
    shown = [field.name for field in dataclasses.fields(scheduler.view)]
    assert shown == ["inputs", "regions", "random", "runnable", "kind", "address", "buffered"]


@pytest.mark.parametrize("seat", [-1, 2, None])
def test_a_scheduler_must_pick_a_runnable_seat(seat):
    class Lost(shmcons.Scheduler):
        def pick(self):
            return seat

    with pytest.raises((ValueError, TypeError), match="seat"):
        shmcons.simulate([0, 1], schedule=Lost)


def test_a_simulation_checks_itself():
    with pytest.raises(shmcons.ViolationError, match="agreement"):
        shmcons.simulate([0, 1], protocol="protocols.faulty_protocols:Stubborn")
    with pytest.raises(shmcons.IncompleteError, match="seat 1 took 100,00"):
        shmcons.simulate([0, 1], protocol="protocols.faulty_protocols:Waiting", schedule=Backwards)
