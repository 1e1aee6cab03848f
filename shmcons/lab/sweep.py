"""Sizes x protocols x schedules x seeds: one row of measures for each run."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing
from itertools import product
from multiprocessing import active_children, get_context
from signal import SIG_IGN, SIGINT, signal
from typing import Any, NamedTuple

from shmcons.arguments import Progress
from shmcons.errors import Error, IncompleteError
from shmcons.lab.plan import choose_inputs, choose_seed
from shmcons.lab.report import REAL
from shmcons.lab.run import run
from shmcons.lab.simulate import simulate
from shmcons.lab.sweep_table import MEASURES, Row, Table
from shmcons.live.lifetime import die_with
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import build
from shmcons.sim.registry import make_scheduler

MAX_RUNS = 1_000_000


class Point(NamedTuple):
    """One run. The fields are the columns that tell the rows apart."""

    procs: int
    protocol: str
    schedule: str
    seed: int
    inputs: str
    constants: str
    """The overrides, as NAME=VALUE with spaces between."""


def grid(
    sizes: Sequence[int],
    protocols: Sequence[str],
    schedules: Sequence[str],
    seeds: Sequence[int],
    inputs: str,
    constants: Constants,
) -> list[Point]:
    """Refuses now whatever a run would refuse later."""
    if (runs := len(sizes) * len(protocols) * len(schedules) * len(seeds)) > MAX_RUNS:
        raise ValueError(f"that is {runs:,} runs, and the limit is {MAX_RUNS:,}")
    for procs, protocol in product(sizes, protocols):
        build(protocol, procs, constants)
        choose_inputs(inputs, procs, 0)
    for schedule in set(schedules) - {REAL}:
        make_scheduler(schedule)
    overrides = " ".join(f"{name}={value}" for name, value in constants.overrides().items())
    points = product(sizes, protocols, schedules, map(choose_seed, seeds), [inputs], [overrides])
    return [Point(*point) for point in dict.fromkeys(points)]


def measure(point: Point) -> Row:
    constants = Constants(
        **{name: int(value) for name, value in (each.split("=") for each in point.constants.split())}
    )
    arguments: dict[str, Any] = {"procs": point.procs, "protocol": point.protocol, "seed": point.seed}
    try:
        if point.schedule == REAL:
            report = run(point.inputs, constants=constants, **arguments)
        else:
            report = simulate(point.inputs, constants=constants, schedule=point.schedule, **arguments)
    except Error as error:
        if (report := error.report) is None:
            raise
    return {**point._asdict(), **{name: getattr(report, name) for name in MEASURES}}


def sweep(
    points: Sequence[Point], table: Table, jobs: int, dask: str | None, progress: Progress
) -> list[Row]:
    """Add to the table the rows that it lacks, and return those of all the points."""
    missing = [point for point in points if point not in table.rows]
    done = len(points) - len(missing)
    progress(f"{done:,} of {len(points):,} runs", done, len(points))
    with closing(_on_dask(missing, dask) if dask else _on_this_machine(missing, jobs)) as rows:
        for row in rows:
            table.add(row)
            done += 1
            progress(f"{done:,} of {len(points):,} runs", done, len(points))
    return [table.rows[point] for point in points]


def _on_this_machine(points: Sequence[Point], jobs: int) -> Generator[Row, None, None]:
    simulated = [point for point in points if point.schedule != REAL]
    if simulated:
        yield from _in_parallel(simulated, min(jobs, len(simulated)))
    # A real run has all the cores to itself, or the other runs would be part of what it measures.
    yield from (measure(point) for point in points if point.schedule == REAL)


def _in_parallel(points: Sequence[Point], jobs: int) -> Generator[Row, None, None]:
    others = set(active_children())
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _prepare_worker, (os.getpid(),))
    try:
        for future in as_completed([pool.submit(measure, point) for point in points]):
            yield future.result()
    except BrokenExecutor:
        raise IncompleteError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        for worker in set(active_children()) - others:  # a run in progress can take minutes
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _prepare_worker(parent: int) -> None:
    die_with(parent)
    signal(SIGINT, SIG_IGN)


def _on_dask(points: Sequence[Point], address: str) -> Generator[Row, None, None]:
    try:
        import distributed
    except ImportError:
        raise ValueError("--dask needs distributed; install the extra with: pip install '.[dask]'") from None
    with distributed.Client(address, timeout=10) as client:
        for future in distributed.as_completed(client.map(measure, points, pure=False)):
            yield future.result()
