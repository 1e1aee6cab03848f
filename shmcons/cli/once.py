"""shmcons once: run a command, unless it has succeeded under this name."""

import argparse

from shmcons.cli.status import OK
from shmcons.cli.supervise.front import dying_of_interrupts, supervise
from shmcons.cli.supervise.options import add_arguments, command_of, give_up, timeout_of
from shmcons.handles.once import OnceCall


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, frozen_after=None)


@dying_of_interrupts()
def execute(options: argparse.Namespace) -> int:
    command = command_of(options)
    call = OnceCall(options.name, timeout_of(options), options.frozen_after, None)
    try:
        while call.wait():
            if call.tenure is None:
                return OK
            if (status := supervise(command, call.tenure, {})) != OK:
                return status
            call.publish(None)
        return give_up(call, options)
    finally:
        call.withdraw()
