"""`simulate`: one run in the simulator, as a library call."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from shmcons.algorithms.places import current_place, place_of
from shmcons.algorithms.setup import Setup
from shmcons.algorithms.watchdog import watchdog
from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, is_on_a_bit
from shmcons.files import AnyPath
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.report import Report, make_report, vouch_for
from shmcons.sim.engine import Simulation
from shmcons.sim.machines import machine_names
from shmcons.sim.registry import make_scheduler
from shmcons.sim.scheduler import Scheduler
from shmcons.sim.schedules import Blind
from shmcons.sim.state import ARRIVE, Journal
from shmcons.traces.attempts import Outcome
from shmcons.traces.replay import RecordedStep, writing
from shmcons.traces.steps import Narrator, opening
from shmcons.traces.traced import traced_steps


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

    def run(journal: Journal | None) -> Outcome:
        simulation = Simulation(setup, entrants, scheduler, seed, memory, trace, journal, on_steps)
        with nullcontext() if setup.is_built_in else watchdog(lambda: simulation.state.now):
            return simulation.run()

    def retell() -> list[RecordedStep]:
        """Run it again, and listen. A scheduler or an algorithm with state of its own may not repeat."""
        recorded_steps: list[RecordedStep] = []
        with suppress(Exception):  # then the trace tells what it can
            again = make_scheduler(schedule)[1]
            with narrating(setup, memory, again, recorded_steps.append) as journal:
                second = Simulation(setup, entrants, again, seed, memory, True, journal).run()
            if (second.traces, second.attempts, second.memory) == (
                outcome.traces,
                outcome.attempts,
                outcome.memory,
            ):
                return recorded_steps
        return traced_steps(setup, outcome)

    if save is None:
        outcome = run(None)
        return vouch_for(make_report(setup, seed, name, outcome, retell))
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
    with ExitStack() as saving:
        file = saving.enter_context(writing(Path(save).expanduser(), about, setup.regions))
        with narrating(setup, memory, scheduler, file.add) as journal:
            outcome = run(journal)
        try:
            report = make_report(setup, seed, name, outcome, retell)
        except Exception:  # a judge has failed, and the steps are still worth keeping
            saving.close()
            raise
        from shmcons.runs.page import summary

        gaps = [later - earlier for earlier, later in pairwise([0, *outcome.ticks])]
        file.add_to_header({"summary": summary(report), "ticks": gaps})
    return vouch_for(report)


@contextmanager
def narrating(
    setup: Setup, memory: str, scheduler: Scheduler, add: Callable[[RecordedStep], object]
) -> Iterator[Journal]:
    """Gives a journal that turns the simulator's events into steps for `add`."""
    narrator = Narrator(setup.regions, setup.algorithm.describe_word)
    # The built-in protocols may be compiled, and both engines must save the same file.
    has_lines = not setup.is_built_in
    store = "buffer" if memory == "tso" else "store"
    # Every process runs up to its first access at the start. One that arrives later is shown starting then.
    staggers = isinstance(scheduler, Blind) and scheduler.staggers_arrivals
    before_arrival: dict[int, list[RecordedStep]] = {seat: [] for seat in range(setup.procs) if staggers}

    def arrive(seat: int) -> None:
        for step in before_arrival.pop(seat, ()):
            add(step)

    def journal(seat: int, kind: str, operand: int, value: Any) -> None:
        if kind == ARRIVE:
            arrive(seat)
            return
        place = None
        if kind == "raise":
            place = place_of(value)
        elif has_lines and kind not in ("start", "drain", "kill", "cut", "return", "decide"):
            place = current_place()
        keep = before_arrival[seat].append if seat in before_arrival else add
        keep(narrator.step(seat, store if kind == "store" else kind, operand, value, place))

    yield journal
    for seat in list(before_arrival):  # it ended without a step, and the run ended before it came
        arrive(seat)
