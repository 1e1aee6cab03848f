"""A compiled protocol takes the same steps on a fiber as on a greenlet, which is where a saved run goes."""

import dataclasses
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shmcons
from shmcons.catalogue.setups import set_up
from shmcons.protocols.binary.coin import Coin
from shmcons.protocols.binary.race import Race
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.runs.plan import choose_entrants
from shmcons.sim.engine import Simulation
from shmcons.sim.registry import SCHEDULES, make_scheduler
from shmcons.traces.contention import measure


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("protocol", BUILT_IN)
def test_a_seed_gives_one_run_either_way(protocol, schedule):
    for seed, (memory, faults) in enumerate([("sc", 0), ("tso", 1)]):
        setup = set_up(protocol, 4, shmcons.Constants(budget=300, gossip_rounds=1) if seed else None)
        assert setup.compiled is not None
        entrants = choose_entrants(
            [0, 1, 0, 1], seed, setup.algorithm.typical_steps, kill=faults, restart=faults
        )
        on_fibers, on_greenlets = (
            Simulation(each, entrants, make_scheduler(schedule)[1], seed, memory, True).run()
            for each in (setup, setup._replace(compiled=None))
        )
        assert on_fibers._replace(seconds=0) == on_greenlets._replace(seconds=0)


@pytest.mark.parametrize("schedule", ["lockstep", "random", "hold", "trap"])
@pytest.mark.parametrize("protocol", ["gossip", "conciliator", "shmcons.examples:Bakery"])
def test_the_quick_measure_agrees_with_the_one_for_real_runs(protocol, schedule):
    restart = 2 * (":" not in protocol)
    evidence = shmcons.simulate(
        procs=9, protocol=protocol, schedule=schedule, memory="tso", restart=restart, seed=1
    ).evidence
    outcome, quick = evidence.outcome, evidence.contention
    sorted_out = measure(outcome.traces, [each.entered for each in outcome.attempts], len(quick.loads))
    assert all(np.array_equal(*pair) for pair in zip(quick, sorted_out, strict=True))


def test_an_error_on_a_fiber_is_that_processs_error():
    layout = shmcons.Layout()
    race = Race(2, layout, Coin(), 1)
    setup = set_up("lean", 2)._replace(regions=tuple(layout.regions), compiled=race)
    outcome = Simulation(
        setup, choose_entrants([0, 1], 0, 1), make_scheduler("lockstep")[1], 0, "sc", False
    ).run()
    assert [each.cut_off and "all of its 1 rounds" in each.error for each in outcome.attempts] == [True, True]


def test_a_handler_can_end_a_long_simulation():
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            shmcons.simulate(procs=4096, protocol="aspnes-herlihy", trace=False)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_threads_simulate_at_once():
    def timeless(seed):
        return dataclasses.replace(shmcons.simulate(procs=64, seed=seed), seconds=0)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(timeless, range(8))) == list(map(timeless, range(8)))
