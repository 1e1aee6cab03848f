"""Schedulers by name."""

from typing import Any

from shmcons.protocols.binary.registry import import_class
from shmcons.sim.balance import Balance, Omniscient
from shmcons.sim.hold import Hold
from shmcons.sim.scheduler import Scheduler
from shmcons.sim.schedules import Lockstep, Pct, Solo, Timesliced, Uniform

VALUE_OBLIVIOUS: dict[str, type[Scheduler]] = {
    "lockstep": Lockstep,
    "random": Uniform,
    "solo": Solo,
    "timesliced": Timesliced,
    "pct": Pct,
    "hold": Hold,
    "balance": Balance,
}
SCHEDULES = {**VALUE_OBLIVIOUS, "omniscient": Omniscient}


def make_scheduler(schedule: Any) -> tuple[str, Scheduler]:
    """A name and a scheduler, from a built-in's name, 'module:Class', a Scheduler or its class."""
    name = schedule
    if isinstance(schedule, str):
        if ":" not in schedule and schedule not in SCHEDULES:
            raise ValueError(
                f"there is no schedule {schedule!r}; choose from {', '.join(SCHEDULES)}, or give module:Class"
            )
        schedule = SCHEDULES.get(schedule) or import_class(schedule)
    if isinstance(schedule, type) and issubclass(schedule, Scheduler):
        schedule = schedule()
    if not isinstance(schedule, Scheduler):
        raise TypeError(f"a schedule must be a name or a shmcons.Scheduler, not {schedule!r}")
    return name if isinstance(name, str) else type(schedule).__name__, schedule
