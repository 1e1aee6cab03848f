"""One run under a scheduler that we control."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from shmcons.algorithms.places import current_place, place_of
from shmcons.algorithms.setup import Setup
from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, is_on_a_bit
from shmcons.files import AnyPath
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.report import Report, make_report, vouch_for
from shmcons.sim.engine import Journal, Simulation
from shmcons.sim.machines import machine_names
from shmcons.sim.registry import make_scheduler
from shmcons.sim.scheduler import Scheduler
from shmcons.traces.moments import Narrator, opening
from shmcons.traces.replay import Moment, writing
from shmcons.traces.traced import traced_moments


def simulate(
    inputs: str | Iterable[int] = "half",
    *,
    procs: int | None = None,
    schedule: str | Scheduler | type[Scheduler] | None = None,
    seed: int | None = None,
    protocol: Protocol = DEFAULT,
    constants: Constants | None = None,
    budget: int | None = None,
    memory: str = "sc",
    machine: str | None = None,
    miss_cost: int | None = None,
    spread: int = 0,
    parallel_reads: bool = False,
    kill: int = 0,
    restart: int = 0,
    trace: bool = True,
    save: AnyPath | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run an algorithm one access at a time. The same arguments and seed repeat exactly.

    The order is up to `schedule`, which is "random" unless given; or to `machine`, which also gives times.
    """
    if machine is not None and schedule is not None:
        raise ValueError("a machine is the schedule; give one or the other")
    if machines := machine_names([] if machine is None else [machine], miss_cost, spread, parallel_reads):
        schedule = machines[0]
    elif schedule is None:
        schedule = "random"
    seed = choose_seed(seed)
    constants = as_constants(constants, budget=budget)
    setup, entrants = choose_cast(protocol, inputs, procs, constants, seed, kill=kill, restart=restart)
    name, scheduler = make_scheduler(schedule)
    expected = 2 * setup.procs * setup.algorithm.typical_steps

    def on_steps(steps: int) -> None:
        if progress:
            progress(f"{steps:,} steps", steps, max(expected, 1.1 * steps))

    with ExitStack() as stack:
        journal = None
        if save is not None:
            about = {
                "protocol": setup.name,
                "procs": setup.procs,
                "schedule": name,
                "memory": memory,
                "seed": seed,
                "inputs": [each.input for each in entrants[: setup.procs]] if is_on_a_bit(setup) else [],
                "constants": setup.constants,
                **opening(setup.regions, setup.algorithm.describe_word),
            }
            journal = narrating(
                setup, memory, stack.enter_context(writing(Path(save).expanduser(), about, setup.regions))
            )
        outcome = Simulation(setup, entrants, scheduler, seed, memory, trace, journal, on_steps).run()

    def retell() -> list[Moment]:
        """Run it again, and listen. A scheduler or an algorithm with state of its own may not repeat."""
        moments: list[Moment] = []
        with suppress(Exception):  # then the trace tells what it can
            again, journal = make_scheduler(schedule)[1], narrating(setup, memory, moments.append)
            second = Simulation(setup, entrants, again, seed, memory, True, journal).run()
            if (second.traces, second.attempts, second.memory) == (
                outcome.traces,
                outcome.attempts,
                outcome.memory,
            ):
                return moments
        return traced_moments(setup, outcome)

    return vouch_for(make_report(setup, seed, name, outcome, retell))


def narrating(setup: Setup, memory: str, add: Callable[[Moment], object]) -> Journal:
    narrator = Narrator(setup.regions, setup.algorithm.describe_word)
    # The built-in protocols may be compiled, and both engines must save the same file.
    has_lines = not setup.is_built_in
    store = "buffer" if memory == "tso" else "store"

    def journal(seat: int, kind: str, operand: int, value: Any) -> None:
        place = None
        if kind == "raise":
            place = place_of(value)
        elif has_lines and kind not in ("start", "drain", "kill", "cut", "return", "decide"):
            place = current_place()
        add(narrator.moment(seat, store if kind == "store" else kind, operand, value, place))

    return journal
