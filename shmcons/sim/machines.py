"""Machines: each process has a core to itself, and the cost of its accesses makes the schedule.

A machine's name spells out the settings that differ from the defaults, as in coherent+spread=1000. That is
what a report, a replay file and a sweep's table hold as the schedule.
"""

from typing import Any

from shmcons.arguments import whole
from shmcons.sim.cores import Cores
from shmcons.sim.schedules import Blind

MACHINES = STALL, COHERENT = "stall", "coherent"
MISS_COST = 100
_MOST_MISS_COST, _MOST_SPREAD = 10**6, 10**15  # so that no clock can overflow


class Machine(Blind):
    """`stall` is the model of Dwork, Herlihy and Waarts (1997). `coherent` adds a cache to each core."""

    def __init__(
        self, model: str, miss_cost: int = MISS_COST, spread: int = 0, parallel_reads: bool = False
    ) -> None:
        if model not in MACHINES:
            raise ValueError(f"there is no machine {model!r}; choose {' or '.join(MACHINES)}")
        self.model = model
        self.miss_cost = whole("miss_cost", miss_cost, 1, _MOST_MISS_COST)
        self.spread = whole("spread", spread, 0, _MOST_SPREAD)
        self.staggers_arrivals = self.spread > 0
        self.parallel_reads = bool(whole("parallel_reads", parallel_reads, 0, 1))
        if model == STALL and self.miss_cost != MISS_COST:
            raise ValueError(f"the machine {STALL} has no caches, and so no miss_cost")

    @property
    def name(self) -> str:
        changed = {
            f"miss_cost={self.miss_cost}": self.miss_cost != MISS_COST,
            f"spread={self.spread}": self.spread,
            "parallel_reads": self.parallel_reads,
        }
        return "+".join([self.model, *filter(changed.get, changed)])

    def start(self) -> None:
        has_caches = self.model == COHERENT
        cost = self.miss_cost if has_caches else 1
        self.picker = Cores(self, has_caches, cost, self.spread, self.parallel_reads)


def is_machine(name: str) -> bool:
    return name.partition("+")[0] in MACHINES


def parse_machine(name: str, **overrides: Any) -> Machine:
    if not isinstance(name, str):
        raise TypeError(f"a machine must be {STALL!r} or {COHERENT!r}, not {name!r}")
    model, *parts = name.strip().lower().split("+")
    settings: dict[str, Any] = {}
    for part in parts:
        setting, _, number = part.partition("=")
        if part == "parallel_reads":
            settings[part] = True
        elif setting in ("miss_cost", "spread") and number.isdecimal():
            settings[setting] = int(number)
        else:
            raise ValueError(f"in {name!r}, {part!r} is none of miss_cost=N, spread=N and parallel_reads")
    return Machine(model, **settings | overrides)


def machine_names(machines: list[Any], miss_cost: int | None, spread: int, parallel_reads: bool) -> list[str]:
    """From the arguments of `simulate` or `sweep`."""
    given = {"miss_cost": miss_cost, "spread": spread or None, "parallel_reads": parallel_reads or None}
    settings = {name: value for name, value in given.items() if value is not None}
    if settings and not machines:
        raise ValueError(f"{next(iter(settings))} is a setting of a machine; choose {' or '.join(MACHINES)}")
    return [parse_machine(each, **settings).name for each in machines]
