"""A compiled protocol takes the same steps on a fiber as on a greenlet, which is where a saved run goes."""

import dataclasses
import itertools
import mmap
import platform
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import shmcons
from shmcons.catalogue.setups import set_up
from shmcons.protocols.binary.coin import Coin
from shmcons.protocols.binary.race import Race
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.runs.plan import choose_entrants
from shmcons.sim.engine import Simulation
from shmcons.sim.fiber import Stacks
from shmcons.sim.registry import SCHEDULES, make_scheduler
from shmcons.sim.spare_stacks import FIBERS_ARE_SAFE
from shmcons.traces.contention import measure


@pytest.mark.slow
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
    sorted_out = measure(outcome.traces, [each.arrived for each in outcome.attempts], len(quick.loads))
    assert all(np.array_equal(*pair) for pair in zip(quick, sorted_out, strict=True))


@pytest.mark.skipif(not FIBERS_ARE_SAFE, reason="this Python gets no fibers")
def test_an_error_on_a_fiber_is_that_processs_error():
    layout = shmcons.Layout()
    race = Race(2, layout, Coin(), 1)
    setup = set_up("lean", 2)._replace(regions=tuple(layout.regions), compiled=race)
    outcome = Simulation(
        setup, choose_entrants([0, 1], 0, 1), make_scheduler("lockstep")[1], 0, "sc", False
    ).run()
    assert [each.cut_off and "all of its 1 rounds" in each.error for each in outcome.attempts] == [True, True]


def test_below_each_stack_is_a_page_that_cannot_be_touched():
    def guarded():
        mappings = [line.split()[:2] for line in Path("/proc/self/maps").read_text().splitlines()]
        sizes = [(mode, int(span.split("-")[1], 16) - int(span.split("-")[0], 16)) for span, mode in mappings]
        return list(itertools.pairwise(sizes)).count((("---p", mmap.PAGESIZE), ("rw-p", 1 << 17)))

    before, stacks = guarded(), Stacks(50)
    assert guarded() - before >= stacks.count - 2  # the first and the last may merge with their neighbours


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flag is x86's")
@pytest.mark.slow
def test_a_hardening_compiler_does_not_mark_the_fibers_as_fit_for_shadow_stacks(monkeypatch, tmp_path):
    monkeypatch.setattr("setuptools.setup", lambda **_: None)
    monkeypatch.setattr(sys, "argv", ["setup.py", "sdist"])
    extension = runpy.run_path(ROOT / "setup.py")["extension"]
    (tmp_path / "one.c").write_text("int one(void) { return 1; }")

    def is_marked(module):
        flags = ["-fcf-protection=full", *extension(Path(f"shmcons/sim/{module}.pxd")).extra_compile_args]
        subprocess.run(["cc", *flags, "-c", "one.c"], cwd=tmp_path, check=True)
        return b"SHSTK" in subprocess.check_output(["readelf", "-n", tmp_path / "one.o"])

    assert list(map(is_marked, ("fiber", "on_fibers", "memory"))) == [False, False, True]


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


@pytest.mark.slow
def test_threads_simulate_at_once():
    def timeless(seed):
        return dataclasses.replace(shmcons.simulate(procs=256, protocol="gossip", seed=seed), seconds=0)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(timeless, range(8))) == list(map(timeless, range(8)))
