"""shmcons lock: run a command while holding a lease."""

import argparse

from shmcons.cli.supervise import add_arguments, give_up, supervise
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import LEASE
from shmcons.handles.lease.contender import Contender, Office
from shmcons.handles.lease.handle import FROZEN_AFTER, SETTINGS


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, FROZEN_AFTER)


def execute(options: argparse.Namespace) -> int:
    limit = waiting.limit(options.timeout)
    contender = Contender(Office(options.name, LEASE, SETTINGS, options.frozen_after))
    try:
        waiting.wait(contender.look, limit)
        if contender.tenure is None:
            return give_up(contender, options)
        return supervise(options.command, contender.tenure)
    finally:
        contender.withdraw()
