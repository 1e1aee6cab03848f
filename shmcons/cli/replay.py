"""shmcons replay: the steps of a saved simulation."""

import argparse

from shmcons.cli.options import path
from shmcons.cli.status import OK
from shmcons.report.replay import lines
from shmcons.sim.replay import Replay


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=path, metavar="FILE", help="as written by 'shmcons simulate --save'")


def execute(options: argparse.Namespace) -> int:
    for line in lines(Replay(options.file)):
        print(line)
    return OK
