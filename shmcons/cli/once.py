"""shmcons once: run a command, unless it has succeeded under this name."""

import argparse

from shmcons.cli.status import OK
from shmcons.cli.supervise.nesting import wait_unless_nested
from shmcons.cli.supervise.options import add_arguments, command_of, give_up, timeout_of
from shmcons.cli.supervise.supervisor import dying_of_interrupts, supervise
from shmcons.handles.once.call import OnceCall


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)


@dying_of_interrupts()
def execute(options: argparse.Namespace) -> int:
    command = command_of(options)
    call = OnceCall(options.name, timeout_of(options), options.frozen_after, None)
    try:
        while wait_unless_nested(call):
            if call.state is None:
                return OK
            if (status := supervise(command, call.state, {})) != OK:
                return status
            call.publish(None)
        return give_up(call, options)
    finally:
        call.withdraw()
