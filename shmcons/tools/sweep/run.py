"""A sweep as a library call, and what it found."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.arguments import Progress, whole
from shmcons.catalogue.setups import Protocol, name_of
from shmcons.files import AnyPath
from shmcons.live.resources import cpu_count
from shmcons.live.serialisation import serialise
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.protocols.binary.registry import DEFAULT
from shmcons.sim.machines import machine_names
from shmcons.sim.registry import make_scheduler
from shmcons.tools.sweep import points as runs
from shmcons.tools.sweep.medians import medians
from shmcons.tools.sweep.table import Row, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIZES = (8, 16, 32, 64)
MAX_JOBS = 60 if sys.platform == "win32" else 1024  # Windows waits on few pipes at once


@dataclass(frozen=True)
class SweepReport:
    """The fields are the keys of the JSON. A run that failed is a row too."""

    rows: list[Row]
    kept: int
    """How many of the rows were in the file already."""
    medians: list[Row]

    def __bool__(self) -> bool:
        return not any(row["violation"] or row["incomplete"] for row in self.rows)

    def plot(self, path: AnyPath | None = None) -> "Figure":
        """Draw each measure against n, and save it if given a path."""
        from shmcons.tools.sweep.view import draw

        return draw(self.rows, None if path is None else Path(path).expanduser())

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def sweep(
    *,
    procs: int | Iterable[int] = SIZES,
    protocol: Protocol | Iterable[Protocol] = DEFAULT,
    schedule: Any = None,
    machine: str | Iterable[str] | None = None,
    miss_cost: int | None = None,
    spread: int = 0,
    parallel_reads: bool = False,
    seeds: int = 3,
    seed: int = 0,
    inputs: str = "half",
    constants: Constants | None = None,
    out: AnyPath | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    portable: bool = False,
    progress: Progress | None = None,
) -> SweepReport:
    """One run for each size, protocol, schedule and seed. Each of the first three is one, or a list.

    So is `machine`, whose runs come beside the schedules'. With neither, the schedule is "lockstep".
    """
    sizes, protocols = _listed("procs", procs), _listed("protocol", protocol)
    schedules = [] if schedule is None else _listed("schedule", schedule)
    machines = [] if machine is None else _listed("machine", machine)
    schedules = schedules + machine_names(machines, miss_cost, spread, parallel_reads) or ["lockstep"]
    jobs = min(cpu_count(), MAX_JOBS) if jobs is None else whole("jobs", jobs, 1, MAX_JOBS)
    first = whole("seed", seed, -(1 << 63))
    every_seed = range(first, first + whole("seeds", seeds, 1, runs.MAX_RUNS))
    points = runs.grid(sizes, protocols, schedules, every_seed, inputs, as_constants(constants))
    named = [(name_of(each), each) for each in protocols if not isinstance(each, str)]
    named += [(make_scheduler(each)[0], each) for each in schedules if not isinstance(each, str)]
    if clashes := [name for name, each in named if dict(named)[name] is not each]:
        raise ValueError(f"two of these are named {clashes[0]}, so their rows could not be told apart")
    classes = {name: serialise(each)[0] for name, each in named}
    measure = partial(runs.measure_point, classes=classes, portable=portable)
    with Table(None if out is None else Path(out).expanduser()) as table:
        kept = sum(point in table.rows for point in points)
        rows = runs.fill_table(points, table, jobs, dask, progress or (lambda *_: None), measure)
    return SweepReport(rows, kept, medians(rows))


def _listed(name: str, given: Any) -> list[Any]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str | type)
    items = list(islice(given, runs.MAX_RUNS + 1)) if is_many else [given]
    if not items:
        raise ValueError(f"the list for {name} is empty")
    return items
