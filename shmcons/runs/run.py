"""`run` and `consensus`: plan one run on real processes, hand it to a launcher, and judge it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from shmcons.algorithms.setup import Setup
from shmcons.arguments import Progress, duration, whole
from shmcons.catalogue.setups import Protocol
from shmcons.linux import is_portable
from shmcons.live.job import Finished, Job
from shmcons.live.launcher_client import LauncherClient
from shmcons.live.resources import choose_cpus, choose_nice, spare_memory
from shmcons.live.serialisation import serialise
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.runs.facts import REAL
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.report import Report, make_report, vouch_for
from shmcons.traces import kept_words
from shmcons.traces.attempts import Entrant
from shmcons.traces.traced import traced_steps

YIELD_EVERY = 32
MAX_HOGS = 256
TRACE_LIMIT = 1 << 27  # steps over all processes: 1 GiB of entries

_BYTES_PER_TRACED_STEP = 32  # at the peak of the analysis


class PlannedRun(NamedTuple):
    job: Job
    setup: Setup
    entrants: list[Entrant]
    classes: Sequence[type]
    seed: int
    portable: bool

    def carry_out(self, launcher: LauncherClient, progress: Progress | None = None) -> Finished:
        return launcher.run(self.job, self.entrants, self.classes, progress)

    def report(self, finished: Finished) -> Report:
        retell = partial(traced_steps, self.setup, finished.outcome, finished.words)
        report = make_report(self.setup, self.seed, REAL, finished.outcome, retell)
        return replace(report, portable=self.portable)


def consensus(inputs: Iterable[int], *, protocol: Protocol = DEFAULT, portable: bool = False) -> int:
    """Start one process for each input, and return the input that they all decide.

    The inputs are bits, or for "gossip" and "tournament", whole numbers below 4,096.
    """
    report = run(inputs, protocol=protocol, trace=False, portable=portable)
    return cast(int, report.value)  # run() raises unless there is one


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
    portable: bool = False,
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
        portable=portable,
        kill=kill,
        stop=stop,
        restart=restart,
    )
    if trace and plan.job.procs <= kept_words.MOST_PROCS:
        plan = plan._replace(job=plan.job._replace(keeps_words=True))
    with LauncherClient(portable) as launcher:
        finished = plan.carry_out(launcher, progress)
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
    portable: bool = False,
    timeliness: bool = False,
    **faults: int,
) -> PlannedRun:
    """Check every argument, and that the machine has room, before any process starts."""
    seed = choose_seed(seed)
    setup, entrants = choose_cast(protocol, inputs, procs, as_constants(constants), seed, **faults)
    serialised, classes = serialise(protocol)
    job = Job(
        serialised,
        setup.procs,
        Constants(**setup.constants),  # these have room for the inputs
        whole("yield_every", yield_every, 0, 1 << 40),
        0,
        choose_cpus(cpus),
        whole("hogs", hogs, 0, MAX_HOGS),
        choose_nice(nice),
        bool(resume),
        60 + setup.procs / 10 if timeout is None else duration("timeout", timeout),
        timeliness,
    )
    portable = is_portable(portable)
    spare = spare_memory(len(entrants) + job.hogs, portable)
    limit = max(1, min(TRACE_LIMIT, spare // _BYTES_PER_TRACED_STEP)) if trace else 0
    return PlannedRun(job._replace(trace_limit=limit), setup, entrants, classes, seed, portable)
