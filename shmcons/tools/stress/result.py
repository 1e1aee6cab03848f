"""What a stress campaign found, added up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from shmcons.runs.facts import is_mixed
from shmcons.runs.report import Report
from shmcons.traces.attempts import KILL, RESTART, STOP

Percentiles = dict[str, float] | None

_COUNTS = ("faulted_runs", "kills", "stops", "restarts", "fallback_runs", "mixed_runs")
_SIDE_COUNTS = {"named": ("runs", "crowded_runs", "contested", "kills", "stops")}  # there even if none ran
_MEASURES = ("work", "hotness", "hot_spot", "seconds")
_LATENESS = ("lateness_p50", "lateness_p99", "lateness_max")


class Failure(NamedTuple):
    kind: str
    """The count that it adds to: violations, hangs or leftovers. One that is unjudged adds to none."""
    cause: str
    command: str | None = None
    saved: str | None = None


class Digest(NamedTuple):
    """The little that is kept of each run."""

    seed: int
    procs: int
    value: int | None
    counts: tuple[int, ...]
    measures: tuple[float | None, ...]
    asynchrony: dict[str, Any] | None


@dataclass(frozen=True)
class StressReport:
    """The fields are the keys of the JSON; docs/guide.md describes them."""

    procs: int | None
    protocol: str
    portable: bool
    seed: int
    seconds: float
    interrupted: bool
    runs: int
    violations: int
    hangs: int
    leftovers: int
    faulted_runs: int
    kills: int
    stops: int
    restarts: int
    fallback_runs: int
    mixed_runs: int
    decided: dict[str, int]
    sizes: dict[str, int]
    percentiles: dict[str, Percentiles]
    named: dict[str, int]
    cells: dict[str, int]
    asynchrony: dict[str, Any] | None
    failure: str | None
    command: str | None
    saved: str | None

    def __bool__(self) -> bool:
        return not (self.failure or self.interrupted)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def digest(report: Report, asynchrony: dict[str, Any] | None) -> Digest:
    faults = Counter(each["fault"] for each in report.attempts if each["fault"])
    struck = faults[KILL], faults[STOP], faults[RESTART]
    counts = bool(faults), *struck, report.fallbacks > 0, is_mixed(report)
    measures = tuple(getattr(report, name) for name in _MEASURES)
    return Digest(report.seed, report.procs, report.value, counts, measures, asynchrony)


def add_up(
    runs: Sequence[Digest], sides: Mapping[str, Mapping[str, int]], failure: Failure | None
) -> dict[str, Any]:
    """The fields of a StressReport that come from its runs."""
    sizes = Counter(run.procs for run in runs)
    return {
        "runs": len(runs),
        **{
            kind: int(bool(failure and failure.kind == kind)) for kind in ("violations", "hangs", "leftovers")
        },
        **{name: sum(run.counts[at] for run in runs) for at, name in enumerate(_COUNTS)},
        "decided": _decided(runs),
        "sizes": {str(size): sizes[size] for size in sorted(sizes)},
        "percentiles": {name: _spread(run.measures[at] for run in runs) for at, name in enumerate(_MEASURES)},
        **{
            name: {**dict.fromkeys(_SIDE_COUNTS.get(name, ()), 0), **counts} for name, counts in sides.items()
        },
        "asynchrony": _asynchrony([{"seed": run.seed, **run.asynchrony} for run in runs if run.asynchrony]),
        "failure": failure and failure.cause,
        "command": failure and failure.command,
        "saved": failure and failure.saved,
    }


def _asynchrony(runs: list[dict[str, Any]]) -> dict[str, Any] | None:
    if not runs:
        return None
    return {
        **{key: _spread(each[key] for run in runs for each in run["processes"]) for key in _LATENESS},
        **{key: _spread(run[key] for run in runs) for key in ("delta_star", "accusations", "leader_changes")},
        "worst": max(runs, key=lambda run: run["delta_star"] or 0),
    }


def _decided(runs: Sequence[Digest]) -> dict[str, int]:
    counts = Counter(
        str(run.value) if run.value <= 1 else "another value" for run in runs if run.value is not None
    )
    return {"0": 0, "1": 0, **counts}


def _spread(values: Iterable[float | None]) -> Percentiles:
    known = [value for value in values if value is not None]
    if not known:
        return None
    ranks = np.percentile(known, [50, 90, 99, 100], method="inverted_cdf").tolist()
    return dict(zip(("p50", "p90", "p99", "max"), ranks, strict=True))
