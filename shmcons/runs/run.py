"""One run on real processes."""

import os
import resource
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

from shmcons.algorithms.setup import Setup
from shmcons.arguments import Progress, duration, whole
from shmcons.blocks import room
from shmcons.catalogue.setups import Protocol
from shmcons.errors import IncompleteError
from shmcons.live.crew import Crew
from shmcons.live.job import Finished, Job
from shmcons.live.shipping import pack
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.runs.facts import REAL
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.report import Report, make_report, vouch_for
from shmcons.traces import kept_words
from shmcons.traces.attempts import Entrant
from shmcons.traces.traced import traced_moments

YIELD_EVERY = 32
MAX_HOGS = 256
TRACE_LIMIT = 1 << 27  # steps over all processes: 1 GiB of entries

BYTES_PER_WORKER = 2 << 20
_BYTES_PER_TRACED_STEP = 32  # at the peak of the analysis


class PlannedRun(NamedTuple):
    job: Job
    setup: Setup
    entrants: list[Entrant]
    classes: Sequence[type]
    seed: int

    def carry_out(self, crew: Crew, progress: Progress | None = None) -> Finished:
        return crew.run(self.job, self.entrants, self.classes, progress)

    def report(self, finished: Finished) -> Report:
        retell = partial(traced_moments, self.setup, finished.outcome, finished.words)
        return make_report(self.setup, self.seed, REAL, finished.outcome, retell)


def consensus(inputs: Iterable[int], *, protocol: Protocol = DEFAULT) -> int:
    """Start one process for each input, and return the input that they all decide.

    The inputs are bits, or for the protocol "gossip", whole numbers below 4,096.
    """
    return cast(int, run(inputs, protocol=protocol, trace=False).value)  # run() raises unless there is one


def run(
    inputs: str | Iterable[int] = "half",
    *,
    procs: int | None = None,
    seed: int | None = None,
    protocol: Protocol = DEFAULT,
    constants: Constants | None = None,
    budget: int | None = None,
    yield_every: int = YIELD_EVERY,
    trace: bool = True,
    timeout: float | None = None,
    hogs: int = 0,
    cpus: Iterable[int] | None = None,
    nice: bool = False,
    kill: int = 0,
    stop: int = 0,
    restart: int = 0,
    resume: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Run an algorithm on real processes, and measure it. docs/guide.md describes each argument."""
    plan = plan_run(
        inputs,
        procs=procs,
        seed=seed,
        protocol=protocol,
        constants=as_constants(constants, budget=budget),
        yield_every=yield_every,
        trace=trace,
        timeout=timeout,
        hogs=hogs,
        cpus=cpus,
        nice=nice,
        resume=resume,
        kill=kill,
        stop=stop,
        restart=restart,
    )
    if trace and plan.job.procs <= kept_words.MOST_PROCS:
        plan = plan._replace(job=plan.job._replace(keeps_words=True))
    with Crew() as crew:
        finished = plan.carry_out(crew, progress)
    if progress:
        progress("measuring", 1, 1)
    return vouch_for(plan.report(finished))


def plan_run(
    inputs: str | Iterable[int] = "half",
    *,
    procs: int | None,
    seed: int | None,
    protocol: Protocol,
    constants: Constants | None = None,
    yield_every: int = YIELD_EVERY,
    trace: bool = True,
    timeout: float | None = None,
    hogs: int = 0,
    cpus: Iterable[int] | None = None,
    nice: bool = False,
    resume: bool = False,
    timeliness: bool = False,
    **faults: int,
) -> PlannedRun:
    """Check every argument, and that the machine has room, before any process starts."""
    seed = choose_seed(seed)
    setup, entrants = choose_cast(protocol, inputs, procs, as_constants(constants), seed, **faults)
    parcel, classes = pack(protocol)
    job = Job(
        parcel,
        setup.procs,
        Constants(**setup.constants),  # these have room for the inputs
        whole("yield_every", yield_every, 0, 1 << 40),
        0,
        _usable_cpus(cpus),
        whole("hogs", hogs, 0, MAX_HOGS),
        bool(nice),
        bool(resume),
        60 + setup.procs / 10 if timeout is None else duration("timeout", timeout),
        timeliness,
    )
    spare = _spare_memory(len(entrants) + job.hogs)
    limit = max(1, min(TRACE_LIMIT, spare // _BYTES_PER_TRACED_STEP)) if trace else 0
    return PlannedRun(job._replace(trace_limit=limit), setup, entrants, classes, seed)


def _usable_cpus(cpus: Any) -> frozenset[int]:
    allowed = frozenset(os.sched_getaffinity(0))
    if cpus is None:
        return allowed
    if isinstance(cpus, str) or not isinstance(cpus, Iterable):
        raise TypeError(f"cpus must be a list of CPU numbers, not {cpus!r}")
    chosen = frozenset(whole("each CPU", cpu) for cpu in islice(cpus, 1 << 16))
    if not chosen or not chosen <= allowed:
        problem = f"CPU {min(chosen - allowed)} is not available" if chosen else "cpus is empty"
        raise ValueError(f"{problem}; choose from {', '.join(map(str, sorted(allowed)))}")
    return chosen


def _spare_memory(processes: int) -> int:
    """The bytes that are free once this many workers have started."""
    limits = [
        each for each in (room.free_processes(), room.ulimit(resource.RLIMIT_NPROC)) if each is not None
    ]
    if (most := min(limits, default=processes)) < processes:
        raise IncompleteError(
            f"this needs {processes} processes, and 'ulimit -u' or the cgroup leaves {most}; raise it"
        )
    free, needed = room.free_memory(), processes * BYTES_PER_WORKER
    if needed > free:
        raise IncompleteError(
            f"{processes} processes need about {needed >> 20} MiB, and {free >> 20} MiB are free; use fewer"
        )
    own = room.free_address_space()
    return free - needed if own is None else min(free - needed, own)
