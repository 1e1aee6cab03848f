"""Finds the command, runs it, and turns whatever stops it into one line and an exit status."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from shmcons import __version__
from shmcons.cli.status import BAD_INPUT, INCOMPLETE, INTERRUPTED, OK, VIOLATION, complain
from shmcons.errors import BlockError, Error, IncompleteError, ViolationError

# Each is a module here with configure(parser) and execute(options) -> status. Only one is ever imported.
COMMANDS = {
    "run": "agree on a bit among real processes, and measure it (the default)",
    "stress": "many runs under CPU contention, kills, stops and restarts",
    "doctor": "try this machine's memory ordering and limits",
    "simulate": "one run under a scheduler that we control",
    "attack": "search for the schedule that hurts a protocol most",
    "replay": "print the steps of a saved simulation",
    "check": "explore every interleaving of the protocol's critical parts",
    "sweep": "sizes x protocols x schedules x seeds, into a table and plots",
    "propose": "propose a value under a name, and print the decided one",
    "peek": "print the value decided under a name",
    "lock": "run a command while holding a lease",
    "once": "run a command unless it has succeeded under this name",
    "ls": "list your named blocks",
    "inspect": "show a named block's header, held seats and progress",
    "rm": "remove named blocks",
    "timeliness": "watch real processes elect a leader through kills, stops and delays",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see '{self.prog} --help')")


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return complain("interrupted", INTERRUPTED)
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return OK
    except ViolationError as error:
        return complain(error, VIOLATION)
    except IncompleteError as error:
        return complain(error, INCOMPLETE)
    except (ValueError, TypeError, BlockError) as error:
        return complain(error, BAD_INPUT)
    except (Error, OSError) as error:
        return complain(error, INCOMPLETE)
    except MemoryError:
        return complain("out of memory; try fewer processes, or --no-trace", INCOMPLETE)
    return status


def _dispatch(arguments: list[str]) -> int:
    named = bool(arguments) and not arguments[0].startswith("-")
    command = arguments.pop(0) if named else "run"
    if command not in COMMANDS:
        raise ValueError(f"there is no command {command!r}; choose from {', '.join(COMMANDS)}")
    overview = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog=f"shmcons {command}" if named else "shmcons",
        description=COMMANDS[command],
        epilog=None if named else f"commands:\n{overview}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation that works today would break when a flag is added
    )
    parser.add_argument("--version", action="version", version=f"shmcons {__version__}")
    module = import_module(f"shmcons.cli.{command}")
    module.configure(parser)
    status: int = module.execute(parser.parse_args(arguments))
    return status
