"""shmcons lock: run a command while holding a lease."""

import argparse
import os

from shmcons.cli.supervise.nesting import wait_unless_nested
from shmcons.cli.supervise.options import add_arguments, command_of, give_up, timeout_of
from shmcons.cli.supervise.supervisor import dying_of_interrupts, supervise
from shmcons.handles.cell import waiting
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.spec import lease_spec

_SLOT = "SHMCONS_SLOT"


def configure(parser: argparse.ArgumentParser) -> None:
    summary = f"let N commands run at once, each with its own {_SLOT} from 0 to N - 1 (default: 1)"
    parser.add_argument("--slots", type=int, metavar="N", help=summary)
    add_arguments(parser)


@dying_of_interrupts()
def execute(options: argparse.Namespace) -> int:
    command, limit = command_of(options), waiting.limit(timeout_of(options))
    slots = 1 if options.slots is None else options.slots
    contender = Contender(lease_spec(options.name, options.frozen_after, slots), limit)
    try:
        wait_unless_nested(contender)
        if (term := contender.state) is None:
            return give_up(contender, options)
        keeps_outer_slot = options.slots is None and _SLOT in os.environ  # a plain lock within a slot's
        return supervise(command, term, {} if keeps_outer_slot else {_SLOT: str(term.slot.number)})
    finally:
        contender.spec.close()
