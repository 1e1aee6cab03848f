"""One run on real processes."""

import os
import resource
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import psutil

from shmcons.arguments import Progress, duration, whole
from shmcons.errors import IncompleteError
from shmcons.lab.plan import choose_entrants, choose_inputs, choose_seed
from shmcons.lab.report import REAL, Report, make_report, vouch_for
from shmcons.live.crew import Crew
from shmcons.live.job import Finished, Job
from shmcons.measures.attempts import Entrant
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT

YIELD_EVERY = 32
MAX_HOGS = 256
TRACE_LIMIT = 1 << 27  # steps over all processes: 1 GiB of entries

BYTES_PER_WORKER = 2 << 20
_BYTES_PER_TRACED_STEP = 32  # at the peak of the analysis


class Plan(NamedTuple):
    job: Job
    entrants: list[Entrant]
    seed: int

    def carry_out(self, crew: Crew, progress: Progress | None = None) -> Finished:
        return crew.run(self.job, self.entrants, progress)

    def report(self, finished: Finished) -> Report:
        return make_report(self.job.instance(), self.seed, REAL, finished.outcome)


def consensus(inputs: Iterable[int]) -> int:
    """Start one process for each input bit, and return the bit that they all decide."""
    return cast(int, run(inputs, trace=False).value)  # run() raises unless there is one


def run(
    inputs: str | Iterable[int] = "half",
    *,
    procs: int | None = None,
    seed: int | None = None,
    protocol: str = DEFAULT,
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
    """Agree on a bit among real processes, and measure it. docs/reference.md describes each argument."""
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
    with Crew() as crew:
        finished = plan.carry_out(crew, progress)
    if progress:
        progress("measuring", 1, 1)
    return vouch_for(plan.report(finished))


def plan_run(
    inputs: str | Iterable[int],
    *,
    procs: int | None,
    seed: int | None,
    protocol: str,
    constants: Constants,
    yield_every: int = YIELD_EVERY,
    trace: bool = True,
    timeout: float | None = None,
    hogs: int = 0,
    cpus: Iterable[int] | None = None,
    nice: bool = False,
    resume: bool = False,
    timeliness: bool = False,
    **faults: int,
) -> Plan:
    """Check every argument, and that the machine has room, before any process starts."""
    seed = choose_seed(seed)
    bits = choose_inputs(inputs, procs, seed)
    job = Job(
        protocol,
        len(bits),
        constants,
        whole("yield_every", yield_every, 0, 1 << 40),
        0,
        _usable_cpus(cpus),
        whole("hogs", hogs, 0, MAX_HOGS),
        bool(nice),
        bool(resume),
        60 + len(bits) / 10 if timeout is None else duration("timeout", timeout),
        timeliness,
    )
    entrants = choose_entrants(bits, seed, job.instance().typical_steps, **faults)
    spare = _spare_memory(len(entrants) + job.hogs)
    limit = max(1, min(TRACE_LIMIT, spare // _BYTES_PER_TRACED_STEP)) if trace else 0
    return Plan(job._replace(trace_limit=limit), entrants, seed)


def _usable_cpus(cpus: Any) -> frozenset[int]:
    allowed = frozenset(os.sched_getaffinity(0))
    if cpus is None:
        return allowed
    if isinstance(cpus, str) or not isinstance(cpus, Iterable):
        raise TypeError(f"cpus must be a list of CPU numbers, not {cpus!r}")
    chosen = frozenset(whole("each CPU", cpu) for cpu in cpus)
    if not chosen or not chosen <= allowed:
        problem = f"CPU {min(chosen - allowed)} is not available" if chosen else "cpus is empty"
        raise ValueError(f"{problem}; choose from {', '.join(map(str, sorted(allowed)))}")
    return chosen


def _spare_memory(processes: int) -> int:
    """The bytes that are free once this many workers have started."""
    most = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if 0 <= most < processes:
        raise IncompleteError(f"this needs {processes} processes, and 'ulimit -u' is {most}; raise it")
    free, needed = int(psutil.virtual_memory().available), processes * BYTES_PER_WORKER
    if needed > free:
        raise IncompleteError(
            f"{processes} processes need about {needed >> 20} MiB, and {free >> 20} MiB are free; use fewer"
        )
    return free - needed
