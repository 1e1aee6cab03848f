"""Sizes x protocols x schedules x seeds: one row of measures for each run."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from multiprocessing.connection import wait
from types import MappingProxyType
from typing import Any, NamedTuple

from shmcons.algorithms.places import describe_error
from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, name_of
from shmcons.errors import Error
from shmcons.live.crew import Crew
from shmcons.live.shipping import Parcel
from shmcons.protocols.binary.constants import Constants
from shmcons.runs.facts import REAL, mean_latency
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.run import run
from shmcons.runs.simulate import simulate
from shmcons.sim.registry import make_scheduler
from shmcons.tools.sweep.table import MEASURES, Row, Table

Parcels = Mapping[str, Parcel]
"""The protocols and schedules that were given as classes, by their names in the table."""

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
    protocols: Sequence[Protocol],
    schedules: Sequence[Any],
    seeds: Sequence[int],
    inputs: str,
    constants: Constants,
) -> list[Point]:
    """Refuses now whatever a run would refuse later."""
    if (runs := len(sizes) * len(protocols) * len(schedules) * len(seeds)) > MAX_RUNS:
        raise ValueError(f"that is {runs:,} runs, and the limit is {MAX_RUNS:,}")
    for procs, protocol in product(sizes, protocols):
        choose_cast(protocol, inputs, procs, constants, 0)
    names = [each if each == REAL else make_scheduler(each)[0] for each in schedules]
    overrides = " ".join(f"{name}={value}" for name, value in constants.overrides().items())
    points = product(sizes, map(name_of, protocols), names, map(choose_seed, seeds), [inputs], [overrides])
    return [Point(*point) for point in dict.fromkeys(points)]


def measure(point: Point, parcels: Parcels) -> Row:
    protocol, schedule = (
        parcels.get(name, Parcel(name)).open()[0] for name in (point.protocol, point.schedule)
    )
    constants = Constants(
        **{name: int(value) for name, value in (each.split("=") for each in point.constants.split())}
    )
    arguments: dict[str, Any] = {"procs": point.procs, "protocol": protocol, "seed": point.seed}
    try:
        if point.schedule == REAL:
            report = run(point.inputs, constants=constants, **arguments)
        else:
            report = simulate(point.inputs, constants=constants, schedule=schedule, **arguments)
    except Error as error:
        if (report := error.report) is None:
            raise
    except Exception as error:  # a traceback would stay in this process
        raise ValueError(
            f"{point.protocol} under {point.schedule}, seed {point.seed}: {describe_error(error)}"
        ) from None
    found = {**vars(report), "latency": mean_latency(report)}
    return {**point._asdict(), **{name: found[name] for name in MEASURES}}


def fill_table(
    points: Sequence[Point],
    table: Table,
    jobs: int,
    dask: str | None,
    progress: Progress,
    parcels: Parcels = MappingProxyType({}),
) -> list[Row]:
    """Add to the table the rows that it lacks, and return those of all the points."""
    missing = [point for point in points if point not in table.rows]
    done = len(points) - len(missing)
    progress(f"{done:,} of {len(points):,} runs", done, len(points))
    with closing(
        _on_dask(missing, parcels, dask) if dask else _on_this_machine(missing, parcels, jobs)
    ) as rows:
        for row in rows:
            table.add(row)
            done += 1
            progress(f"{done:,} of {len(points):,} runs", done, len(points))
    return [table.rows[point] for point in points]


def _on_this_machine(points: Sequence[Point], parcels: Parcels, jobs: int) -> Generator[Row, None, None]:
    simulated = [point for point in points if point.schedule != REAL]
    if simulated:
        yield from _in_parallel(simulated, parcels, min(jobs, len(simulated)))
    # A real run has all the cores to itself, or the other runs would be part of what it measures.
    yield from (measure(point, parcels) for point in points if point.schedule == REAL)


def _in_parallel(points: Sequence[Point], parcels: Parcels, jobs: int) -> Generator[Row, None, None]:
    waiting = list(reversed(points))
    with ExitStack() as cleanup:
        idle = [cleanup.enter_context(Crew()) for _ in range(jobs)]
        busy: dict[Any, Crew] = {}
        while waiting or busy:
            while waiting and idle:
                crew = idle.pop()
                crew.ask(measure, (waiting.pop(), parcels))
                busy[crew.link] = crew
            for link in wait(busy):
                idle.append(busy.pop(link))
                yield idle[-1].answer()


def _on_dask(points: Sequence[Point], parcels: Parcels, address: str) -> Generator[Row, None, None]:
    try:
        import distributed
    except ImportError:
        raise ValueError("--dask needs distributed; install the extra with: pip install '.[dask]'") from None
    with distributed.Client(address, timeout=10) as client:
        for future in distributed.as_completed(
            client.map(partial(measure, parcels=parcels), points, pure=False)
        ):
            yield future.result()
