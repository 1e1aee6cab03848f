"""shmcons simulate: one run in the simulator."""

import argparse

from shmcons.cli import machine_flags, one_run
from shmcons.cli.options import path, word
from shmcons.runs.simulate import simulate
from shmcons.sim.machines import MACHINES
from shmcons.sim.memory import CAPACITIES
from shmcons.sim.registry import SCHEDULES, schedule_text


def configure(parser: argparse.ArgumentParser) -> None:
    one_run.configure(parser)
    add = parser.add_argument_group("simulation").add_argument
    schedules = (
        f"{', '.join(SCHEDULES)}; gates join with +, as in 'trap@C[3][17]+freeze/holes=40+hold'; "
        "or your own as module:Class (default: random)"
    )
    add("--schedule", type=schedule_text, metavar="NAME", help=schedules)
    add(
        "--memory",
        type=word,
        choices=CAPACITIES,
        default="sc",
        help="tso adds store buffers (default: sc)",
    )
    add("--save", type=path, metavar="FILE", help="keep every step and draw, for 'shmcons replay'")
    machine_flags.add(parser, type=word, choices=MACHINES)


def execute(options: argparse.Namespace) -> int:
    return one_run.execute(options, simulate, "schedule", "memory", "save", *machine_flags.NAMES)
