"""One run under a scheduler that we control."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from shmcons.arguments import Progress
from shmcons.lab.plan import choose_entrants, choose_inputs, choose_seed
from shmcons.lab.report import Report, make_report, vouch_for
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT, build
from shmcons.registers.memory_model import uses_store_buffers
from shmcons.sim.engine import Simulation
from shmcons.sim.registry import make_scheduler
from shmcons.sim.replay import recording
from shmcons.sim.scheduler import Scheduler


def simulate(
    inputs: str | Iterable[int] = "half",
    *,
    procs: int | None = None,
    schedule: str | Scheduler | type[Scheduler] = "random",
    seed: int | None = None,
    protocol: str = DEFAULT,
    constants: Constants | None = None,
    budget: int | None = None,
    memory: str = "sc",
    kill: int = 0,
    restart: int = 0,
    trace: bool = True,
    save: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run the protocol on greenlets, one access at a time. The same arguments and seed repeat exactly."""
    seed = choose_seed(seed)
    bits = choose_inputs(inputs, procs, seed)
    instance = build(protocol, len(bits), as_constants(constants, budget=budget))
    entrants = choose_entrants(bits, seed, instance.typical_steps, kill=kill, restart=restart)
    name, scheduler = make_scheduler(schedule)
    tso = uses_store_buffers(memory)
    expected = 2 * instance.procs * instance.typical_steps

    def on_steps(steps: int) -> None:
        if progress:
            progress(f"{steps:,} steps", steps, max(expected, 1.1 * steps))

    with ExitStack() as stack:
        journal = None
        if save is not None:
            about = {
                "protocol": protocol,
                "schedule": name,
                "memory": memory,
                "seed": seed,
                "inputs": bits,
                "constants": instance.constants,
                "regions": [region[:4] for region in instance.regions],
            }
            journal = stack.enter_context(recording(Path(save), about))
        outcome = Simulation(instance, entrants, scheduler, seed, tso, trace, journal, on_steps).run()
    return vouch_for(make_report(instance, seed, name, outcome))
