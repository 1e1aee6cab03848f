"""Lists the runs of a sweep, and carries them out here or on a Dask cluster."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import product
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from shmcons.algorithms.places import describe_error
from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, class_of, is_built_in, name_of
from shmcons.errors import Error
from shmcons.live.launcher_client import LauncherClient
from shmcons.live.serialisation import Serialised
from shmcons.protocols.binary.constants import Constants
from shmcons.runs.facts import REAL, mean_latency
from shmcons.runs.plan import choose_cast, choose_seed
from shmcons.runs.run import run
from shmcons.runs.simulate import simulate
from shmcons.sim.registry import make_scheduler, users_classes
from shmcons.tools.sweep.source_hash import source_hash
from shmcons.tools.sweep.table import MEASURES, Row, Table

Classes = Mapping[str, Serialised]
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
    source_hash: str


Measure = Callable[[Point], Row]
"""Makes one run. It can be pickled."""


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
    hashes = {}
    for protocol, schedule in product(protocols, schedules):
        name = schedule if schedule == REAL else make_scheduler(schedule)[0]
        classes = [] if is_built_in(protocol) else [class_of(protocol)]
        hashes[name_of(protocol), name] = source_hash([*classes, *users_classes(schedule)])
    overrides = " ".join(f"{name}={value}" for name, value in constants.overrides().items())
    points = (
        Point(procs, protocol, schedule, seed, inputs, overrides, hashes[protocol, schedule])
        for procs, (protocol, schedule), seed in product(sizes, hashes, map(choose_seed, seeds))
    )
    return list(dict.fromkeys(points))


def measure_point(point: Point, classes: Classes, portable: bool) -> Row:
    protocol, schedule = (
        classes.get(name, Serialised(name)).open()[0] for name in (point.protocol, point.schedule)
    )
    constants = Constants(
        **{name: int(value) for name, value in (each.split("=") for each in point.constants.split())}
    )
    arguments: dict[str, Any] = {"procs": point.procs, "protocol": protocol, "seed": point.seed}
    try:
        if point.schedule == REAL:
            report = run(point.inputs, constants=constants, portable=portable, **arguments)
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
    measure: Measure,
) -> list[Row]:
    """Add to the table the rows that it lacks, and return those of all the points."""
    missing = [point for point in points if point not in table.rows]
    done = len(points) - len(missing)
    progress(f"{done:,} of {len(points):,} runs", done, len(points))
    with closing(
        _on_dask(missing, measure, dask) if dask else _on_this_machine(missing, measure, jobs)
    ) as rows:
        for row in rows:
            table.add(row)
            done += 1
            progress(f"{done:,} of {len(points):,} runs", done, len(points))
    return [table.rows[point] for point in points]


def _on_this_machine(points: Sequence[Point], measure: Measure, jobs: int) -> Generator[Row, None, None]:
    simulated = [point for point in points if point.schedule != REAL]
    if simulated:
        yield from _in_parallel(simulated, measure, min(jobs, len(simulated)))
    # A real run has all the cores to itself, or the other runs would be part of what it measures.
    yield from (measure(point) for point in points if point.schedule == REAL)


def _in_parallel(points: Sequence[Point], measure: Measure, jobs: int) -> Generator[Row, None, None]:
    waiting = list(reversed(points))
    with ExitStack() as cleanup:
        idle = [cleanup.enter_context(LauncherClient()) for _ in range(jobs)]
        busy: dict[Any, LauncherClient] = {}
        while waiting or busy:
            while waiting and idle:
                launcher = idle.pop()
                launcher.ask(measure, (waiting.pop(),))
                busy[launcher.link] = launcher
            for link in wait(busy):
                idle.append(busy.pop(link))
                yield idle[-1].answer()


def _on_dask(points: Sequence[Point], measure: Measure, address: str) -> Generator[Row, None, None]:
    try:
        import distributed
    except ImportError:
        raise ValueError("--dask needs distributed; install the extra with: pip install '.[dask]'") from None
    with distributed.Client(address, timeout=10) as client:
        for future in distributed.as_completed(client.map(measure, points, pure=False)):
            yield future.result()
