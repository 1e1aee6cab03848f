"""shmcons run: one agreement among real processes."""

import argparse

from shmcons.cli import one_run
from shmcons.cli.options import add_portable, number, numbers, seconds
from shmcons.runs.run import YIELD_EVERY, run


def configure(parser: argparse.ArgumentParser) -> None:
    add = one_run.configure(parser).add_argument
    add("--stop", type=number, default=0, metavar="S", help="stop this many until the rest have decided")
    add("--resume", action="store_true", help="then let the stopped go on, and decide too")

    add = parser.add_argument_group("scheduling").add_argument
    yields = "mean steps between yields of the CPU; 0: never (default: %(default)s)"
    add("--yield-every", type=number, default=YIELD_EVERY, metavar="STEPS", help=yields)
    add("--hogs", type=number, default=0, metavar="H", help="busy processes that compete for the CPU")
    add("--cpus", type=numbers, metavar="LIST", help="pin everything to these, as in 0,2-3")
    add("--nice", action="store_true", help="give the processes a spread of priorities")
    add("--timeout", type=seconds, metavar="SECONDS", help="give up after this (default: 60 + N/10)")
    add_portable(parser)


def execute(options: argparse.Namespace) -> int:
    own_flags = "stop", "resume", "yield_every", "hogs", "cpus", "nice", "timeout", "portable"
    return one_run.execute(options, run, *own_flags)
