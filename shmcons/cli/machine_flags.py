"""The flags with which `simulate` and `sweep` choose a machine."""

import argparse
from typing import Any

from shmcons.cli.options import number
from shmcons.sim.machines import MISS_COST

NAMES = ("machine", "miss_cost", "spread", "parallel_reads")


def add(parser: argparse.ArgumentParser, *aliases: str, **how_to_read_it: Any) -> None:
    summary = "Each process has a core to itself. The machine is then the schedule, and gives times."
    flag = parser.add_argument_group("machines", summary).add_argument
    models = "stall: a register serves one access a tick; coherent: private caches with lines of 8 words"
    flag("--machine", *aliases, help=models, **how_to_read_it)
    flag("--miss-cost", type=number, metavar="TICKS", help=f"a hit takes 1 (default: {MISS_COST})")
    flag("--spread", type=number, default=0, metavar="TICKS", help="of the random arrivals (default: 0)")
    flag("--parallel-reads", action="store_true", help="loads of one line need not take turns")
