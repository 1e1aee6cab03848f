"""Schedulers by name. Gates join in front of a schedule, as in trap@C[3][17]+wave+hold."""

import re
from typing import Any

from shmcons.algorithms.loading import import_class
from shmcons.sim.balance import Balance, Omniscient
from shmcons.sim.gates import GATES, Gated
from shmcons.sim.hold import Hold
from shmcons.sim.machines import is_machine, parse_machine
from shmcons.sim.scheduler import Scheduler
from shmcons.sim.schedules import Lockstep, Pct, Solo, Timesliced, Uniform
from shmcons.sim.targets import check_target

BASES: dict[str, type[Scheduler]] = {
    "lockstep": Lockstep,
    "random": Uniform,
    "solo": Solo,
    "timesliced": Timesliced,
    "pct": Pct,
    "hold": Hold,
    "balance": Balance,
}
"""The schedules that can run behind gates."""
_UNGATED: dict[str, type[Scheduler]] = {**BASES, "omniscient": Omniscient}
VALUE_OBLIVIOUS = (*BASES, *GATES)
SCHEDULES = (*VALUE_OBLIVIOUS, "omniscient")


def make_scheduler(schedule: Any) -> tuple[str, Scheduler]:
    """A name and a scheduler, from a built-in's text, 'module:Class', a Scheduler or its class."""
    if isinstance(schedule, str) and is_machine(schedule):
        return (machine := parse_machine(schedule)).name, machine
    name = schedule
    if isinstance(schedule, str):
        schedule = import_class(schedule) if ":" in schedule else _built_in(schedule)
    if isinstance(schedule, type) and issubclass(schedule, Scheduler):
        schedule = schedule()
    if not isinstance(schedule, Scheduler):
        raise TypeError(f"a schedule must be a name or a shmcons.Scheduler, not {schedule!r}")
    return name if isinstance(name, str) else type(schedule).__name__, schedule


def schedule_text(text: str) -> str:
    """A schedule as typed, in its one spelling. The names of regions, modules and classes keep their case."""
    if ":" in text:
        return text.strip()
    parts = (part.partition("@") for part in re.sub(r"\s+", "", text).split("+"))
    return "+".join(name.lower() + at + target for name, at, target in parts)


def schedule_texts(text: str) -> list[str]:
    """Schedules between commas or spaces."""
    joined = re.sub(r"\s*([+@])\s*", r"\1", text)
    return [schedule_text(item) for item in re.findall(r"[^\s,]+", joined) or [""]]


def _built_in(text: str) -> Scheduler:
    if text in _UNGATED:
        return _UNGATED[text]()
    parts, gates = text.split("+"), []
    base = BASES[parts.pop()] if parts[-1] in BASES else Lockstep
    for part in parts:
        name, at, target = part.partition("@")
        if name in _UNGATED:
            raise ValueError(
                f"in {text!r}, only {', '.join(GATES)} can take a target or stand before a +, "
                f"and only they or {', '.join(BASES)} after the last"
            )
        if name not in GATES:
            raise ValueError(
                f"there is no schedule {name!r}; choose from {', '.join(SCHEDULES)}, or give module:Class"
            )
        gates.append(GATES[name](check_target(target) if at else None))
    return Gated(gates, base())
