"""A replay file as text."""

from collections.abc import Iterator
from functools import cache

from shmcons.registers.layout import register_name
from shmcons.report.text import printable
from shmcons.sim.replay import Replay

_ACCESSES = {"load": "load  {} -> {}", "store": "store {} <- {}", "drain": "drain {} <- {}"}
_OTHERS = {
    "start": "starts with input {value}",
    "draw": "draws {value} below {operand}",
    "fence": "fence",
    "fallback": "enters the fallback",
    "kill": "is killed",
    "decide": "decides {value}",
}


def lines(replay: Replay) -> Iterator[str]:
    heading = "{protocol}, {procs} processes, schedule {schedule}, memory {memory}, seed {seed}"
    yield printable(heading.format_map({**replay.about, "procs": len(replay.about["inputs"])}))
    yield f"{'step':>8}  seat  event"
    name = cache(lambda address: printable(register_name(replay.regions, address)))
    steps = 0
    for seat, kind, operand, value in replay.events():
        is_step = kind in ("load", "store")
        steps += is_step
        if kind in _ACCESSES:
            text = _ACCESSES[kind].format(name(operand), value % 2**64)
        else:
            text = _OTHERS[kind].format(operand=operand, value=value)
        yield f"{steps if is_step else '':>8}  {seat:>4}  {text}"
