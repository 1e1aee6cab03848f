"""Carries out one simulated run, on fibers or on greenlets. A seed gives the same run on both."""

import time
from collections.abc import Callable, Sequence

from shmcons.algorithms.setup import Setup
from shmcons.sim.on_fibers import OnFibers
from shmcons.sim.on_greenlets import OnGreenlets
from shmcons.sim.scheduler import Scheduler
from shmcons.sim.spare_stacks import FIBERS_ARE_SAFE
from shmcons.sim.state import Journal, RunState
from shmcons.traces.attempts import Entrant, Outcome


class Simulation:
    def __init__(
        self,
        setup: Setup,
        entrants: Sequence[Entrant],
        scheduler: Scheduler,
        seed: int,
        memory: str,
        trace: bool,
        journal: Journal | None = None,
        on_steps: Callable[[int], object] | None = None,
    ) -> None:
        self.state = RunState(setup, entrants, scheduler, seed, memory, trace, journal, on_steps)

    def run(self) -> Outcome:
        state, began = self.state, time.perf_counter()
        # Fibers are many times quicker, but they can hold no Python object, and tell no journal.
        on_fibers = FIBERS_ARE_SAFE and state.setup.compiled is not None and state.journal is None
        processes = (OnFibers if on_fibers else OnGreenlets)(state).run()
        words = state.memory.settle()
        attempts = [process.attempt for process in processes]
        return Outcome(
            attempts,
            [process.trace() for process in processes] if state.trace else None,
            words,
            time.perf_counter() - began,
            warning=state.scheduler.warning,
            events=state.events,
            timing=None if state.cores is None else state.cores.timing(attempts),
            ticks=() if state.cores is None else state.cores.kept_ticks(),
        )
