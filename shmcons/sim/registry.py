"""Schedulers by name. Gates join in front of a schedule, as in trap@C[3][17]+freeze/holes=40+hold."""

import re
from typing import Any, NamedTuple, cast

from shmcons.algorithms.loading import import_class
from shmcons.sim.gates.balance import Balance, Omniscient
from shmcons.sim.gates.clocks import Dawdle
from shmcons.sim.gates.echo import Echo
from shmcons.sim.gates.freeze import Freeze
from shmcons.sim.gates.gate import Gate
from shmcons.sim.gates.gated import Gated
from shmcons.sim.gates.plain import Pile, Split, Trap, Wave
from shmcons.sim.gates.tournament import Ambush, Depose, Stampede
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
}
"""The schedules that can run behind gates."""
GATES: dict[str, type[Gate]] = {
    gate.__name__.lower(): gate
    for gate in (Trap, Pile, Split, Wave, Dawdle, Freeze, Balance, Echo, Depose, Ambush, Stampede)
}
_UNGATED: dict[str, type[Scheduler]] = {**BASES, "omniscient": Omniscient}
VALUE_OBLIVIOUS = (*BASES, *GATES)
SCHEDULES = (*VALUE_OBLIVIOUS, "omniscient")


class GateText(NamedTuple):
    """One gate as it is written: name@target/setting=value."""

    name: str
    target: str | None = None
    settings: tuple[tuple[str, int], ...] = ()

    @staticmethod
    def read(text: str) -> "GateText":
        aimed, *written = text.split("/")
        name, at, target = aimed.partition("@")
        settings = []
        for each in written:
            if not (match := re.fullmatch(r"(\w+)=([0-9]{1,9})", each)):
                raise ValueError(f"{each!r} is not a setting with a whole number, as in freeze/holes=40")
            settings.append((match[1], int(match[2])))
        return GateText(name, check_target(target) if at else None, tuple(settings))

    def find_class(self) -> type[Gate]:
        if ":" not in self.name and self.name not in SCHEDULES:
            known = ", ".join(SCHEDULES)
            raise ValueError(f"there is no schedule {self.name!r}; choose from {known}, or give module:Class")
        found = import_class(self.name) if ":" in self.name else GATES.get(self.name)
        if not _is_class(found, Gate):
            raise ValueError(
                f"{self.name} is no gate; only {', '.join(GATES)} or a shmcons.Gate can take a target or a "
                f"setting, or stand before a +, and only they or {', '.join(BASES)} after the last"
            )
        return cast(type[Gate], found)

    def __str__(self) -> str:
        aimed = f"{self.name}@{self.target}" if self.target else self.name
        return "/".join([aimed, *(f"{name}={value}" for name, value in self.settings)])


def make_scheduler(schedule: Any) -> tuple[str, Scheduler]:
    """A name and a scheduler, from text, or from a Scheduler, a Gate or the class of either."""
    if isinstance(schedule, str) and is_machine(schedule):
        return (machine := parse_machine(schedule)).name, machine
    name = schedule
    if isinstance(schedule, str):
        schedule = _from_text(schedule)
    if _is_class(schedule, Scheduler) or _is_class(schedule, Gate):
        schedule = schedule()
    if not isinstance(schedule, Scheduler | Gate):
        raise TypeError(f"a schedule must be a name, a shmcons.Scheduler or a shmcons.Gate, not {schedule!r}")
    name = name if isinstance(name, str) else type(schedule).__name__
    return name, Gated([schedule]) if isinstance(schedule, Gate) else schedule


def users_classes(schedule: Any) -> list[Any]:
    """The classes that a schedule names as module:Class; or the schedule itself, if it is not text."""
    if not isinstance(schedule, str):
        return [schedule]
    names = (re.split("[@/]", part.removeprefix("./"))[0] for part in schedule.split("+"))
    return [import_class(name) for name in names if ":" in name]


def split_schedule(text: str) -> tuple[list[GateText], str | None]:
    """Its gates, and the schedule behind them if it names one."""
    parts = text.split("+")
    base = parts.pop() if parts[-1] in BASES else None
    return [GateText.read(part) for part in parts], base


def schedule_text(text: str) -> str:
    """A schedule as typed, in its one spelling. The names of regions, modules and classes keep their case."""
    words = re.sub(r"\s+", "", text)
    return re.sub(
        r"(?:^|(?<=[+/]))[^@+/]*", lambda name: name[0] if ":" in name[0] else name[0].lower(), words
    )


def schedule_texts(text: str) -> list[str]:
    """Schedules between commas or spaces."""
    joined = re.sub(r"\s*([+@/=])\s*", r"\1", text)
    return [schedule_text(item) for item in re.findall(r"[^\s,]+", joined) or [""]]


def _from_text(text: str) -> object:
    if text in _UNGATED:
        return _UNGATED[text]
    if ":" in text and not re.search(r"[+@=]", text):
        return import_class(text)
    gates, base = split_schedule(text)
    made = [gate.find_class()(gate.target, **dict(gate.settings)) for gate in gates]
    return Gated(made, BASES[base]() if base else None)


def _is_class(found: object, base: type) -> bool:
    return isinstance(found, type) and issubclass(found, base)
