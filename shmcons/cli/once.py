"""shmcons once: run a command, unless it has succeeded under this name."""

import argparse

from shmcons.cli.status import OK
from shmcons.cli.supervise import add_arguments, give_up, supervise
from shmcons.handles.cell import waiting
from shmcons.handles.once import Call


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, frozen_after=None)


def execute(options: argparse.Namespace) -> int:
    call = Call(options.name, options.timeout, options.frozen_after, None)
    try:
        while waiting.wait(call.look, call.time_left()):
            if call.tenure is None:
                return OK
            if (status := supervise(options.command, call.tenure)) != OK:
                return status
            call.publish(None)
        return give_up(call, options)
    finally:
        call.withdraw()
