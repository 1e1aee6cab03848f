"""The fields of a run's report, and a few figures that follow from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shmcons.algorithms.property_monitor import Breach
from shmcons.registers.layout import Region, register_name
from shmcons.traces.attempts import Outcome
from shmcons.traces.replay import RecordedStep
from shmcons.traces.steps import DescribeWord

if TYPE_CHECKING:  # an untraced run needs no numpy, whose import would take longer than a small run
    import numpy as np
    from numpy.typing import NDArray

    from shmcons.traces.contention import Contention, Counts

REAL = "os"  # the name of the real scheduler, among the simulated ones


@dataclass(frozen=True)
class Evidence:
    """What a report was made from, for plots and for the files that keep a failure."""

    regions: tuple[Region, ...]
    outcome: Outcome
    contention: "Contention | None"
    is_on_a_bit: bool
    is_built_in: bool
    describe_word: DescribeWord | None
    retell: Callable[[], list[RecordedStep]] | None
    """Gives the run step by step, which takes time."""
    breach: Breach | None
    is_unjudged: bool = False
    """Its history was too crowded to judge, or it is idle."""
    is_idle: bool = False
    """It did nothing that could be judged. Another run of the same algorithm may."""


@dataclass(frozen=True)
class RunFacts:
    """The fields up to `evidence` are the keys of the JSON; docs/guide.md describes them."""

    procs: int
    protocol: str
    engine: str
    schedule: str
    portable: bool = field(default=False, kw_only=True)
    seed: int
    inputs: list[int]
    decisions: list[int | None]
    value: int | None
    results: list[Any]
    violation: str | None
    broken: str | None
    incomplete: str | None
    warning: str | None
    fallbacks: int
    seconds: float
    work: int
    hotness: int | None
    hot_spot: int | None
    contention_cost: int | None
    line_hot_spot: int | None
    overlap: int
    time: int | None
    misses: int | None
    latencies: list[int | None] | None = field(repr=False)
    regions: dict[str, dict[str, int | None]] = field(repr=False)
    attempts: list[dict[str, Any]] = field(repr=False)
    events: list[dict[str, Any]] = field(repr=False)
    constants: dict[str, int] = field(repr=False)
    evidence: Evidence = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return not (self.violation or shortcoming(self))

    @cached_property
    def accesses(self) -> "dict[str, Counts] | None":
        """Loads plus stores of each register, by region and in the region's shape; None without a trace."""
        contention = self.evidence.contention
        return None if contention is None else self._by_region(contention.loads + contention.stores)

    @cached_property
    def memory(self) -> "dict[str, NDArray[np.uint64]]":
        """The final words, by region and in the region's shape."""
        import numpy as np

        return self._by_region(np.frombuffer(self.evidence.outcome.memory, np.uint64))

    def to_dict(self) -> dict[str, Any]:
        document = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "evidence"}
        return {**document, **{key: plain(document[key]) for key in ("results", "attempts", "events")}}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the measures, and drops the raw traces."""
        outcome = self.evidence.outcome._replace(traces=None, ticks=())
        return {
            **vars(self),
            "evidence": replace(self.evidence, outcome=outcome, describe_word=None, retell=None),
        }

    def _by_region(self, words: Any) -> dict[str, Any]:
        import numpy as np

        return {
            each.name: words[each.address_at(np.arange(each.size))].reshape(each.shape)
            for each in self.evidence.regions
        }


def shortcoming(report: RunFacts) -> str | None:
    """Why a survivor did not return, or the run was not judged. Measures that are merely incomplete pass."""
    outcome = report.evidence.outcome
    lost = any(each.hung or each.error or not (each.returned or each.fault) for each in outcome.attempts)
    if (
        lost
        or outcome.timed_out
        or report.evidence.is_unjudged
        or not any(each.returned for each in outcome.attempts)
    ):
        return report.incomplete or "no process decided"
    return None


def plain(value: Any) -> Any:
    """As JSON can hold it. What it cannot is given as its repr."""
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(each) for key, each in value.items()}
    is_simple = (
        value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    )
    return value if is_simple else repr(value)


def mean_latency(report: RunFacts) -> int | None:
    """To the nearest tick, over the seats that returned."""
    latencies = [each for each in report.latencies or () if each is not None]
    return round(sum(latencies) / len(latencies)) if latencies else None


def is_mixed(report: RunFacts) -> bool:
    """Whether some decided by the exit and others through the fallback."""
    return len({each["fell_back"] for each in report.attempts if each["decision"] is not None}) == 2


def hottest(report: RunFacts, count: int) -> list[tuple[str, int, int, int]]:
    """Name, loads, stores and hot spot of the most accessed registers."""
    if report.evidence.contention is None:
        return []
    loads, stores, hot_spots, *_ = report.evidence.contention
    return [
        (
            register_name(report.evidence.regions, int(at)),
            int(loads[at]),
            int(stores[at]),
            int(hot_spots[at]),
        )
        for at in (-(loads + stores)).argsort(kind="stable")[:count]
        if loads[at] + stores[at]
    ]
