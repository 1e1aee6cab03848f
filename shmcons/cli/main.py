"""Finds the command, runs it, and turns whatever stops it into one line and an exit status."""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from shmcons import __version__, dependencies, linux
from shmcons.cli import streams
from shmcons.cli.status import BAD_INPUT, INCOMPLETE, INTERRUPTED, VIOLATION, complain
from shmcons.errors import BlockError, Error, IncompleteError, ViolationError

# Each is a module here with configure(parser) and execute(options) -> status. Only one is ever imported.
GROUPS = {
    "run the paper": {
        "run": "agree on a bit among real processes, and measure it (the default)",
        "simulate": "one run under a scheduler that we control",
        "attack": "search for the schedule that hurts a protocol most",
        "sweep": "many runs, over sizes, protocols and schedules, into a table and plots",
        "stress": "many real runs under CPU contention, kills, stops and restarts",
        "doctor": "try this machine's memory ordering and limits",
    },
    "check your own algorithm (run, simulate, attack, sweep and stress take it too)": {
        "check": "try every interleaving of an algorithm, or of the built-in protocols",
        "odds": "an event's exact probability, under the worst and the best scheduler",
        "replay": "show the steps of a saved simulation or counterexample",
    },
    "coordinate your workers": {
        "propose": "propose a value under a name, and print the decided one",
        "peek": "print the value decided under a name",
        "lock": "run a command while holding a lease",
        "once": "run a command unless it has succeeded under this name",
        "timeliness": "have real processes elect a leader through kills, stops and delays",
        "ls": "list your named blocks of shared memory",
        "inspect": "show what a named block holds",
        "rm": "remove named blocks",
    },
}
COMMANDS = {name: summary for commands in GROUPS.values() for name, summary in commands.items()}

_STATUSES: list[tuple[tuple[type[Exception], ...], int]] = [
    ((ViolationError,), VIOLATION),
    ((IncompleteError,), INCOMPLETE),
    ((ValueError, TypeError, BlockError), BAD_INPUT),
    ((Error, OSError), INCOMPLETE),
]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see '{self.prog} --help')")


def main(arguments: Sequence[str] | None = None) -> int:
    outlet = streams.protect()
    status = _run(list(sys.argv[1:] if arguments is None else arguments))
    sys.stdout.flush()
    if outlet and outlet.failure and not isinstance(outlet.failure, BrokenPipeError):  # as after `| head`
        return complain(f"cannot write the output: {outlet.failure.strerror}", status or INCOMPLETE)
    return status


def _run(arguments: list[str]) -> int:
    try:
        return _dispatch(arguments)
    except KeyboardInterrupt:
        return complain("interrupted", INTERRUPTED)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:  # --help
            raise
        return _explain(error)


def _explain(error: BaseException) -> int:
    if _is_from_a_users_scheduler(error):
        from shmcons.algorithms.places import describe_error

        return complain(f"the scheduler failed: {describe_error(error)}", BAD_INPUT)
    for kinds, status in _STATUSES:
        if isinstance(error, kinds):
            return complain(error, status)
    if isinstance(error, MemoryError):
        return complain("out of memory; try fewer processes, or --no-trace", INCOMPLETE)
    traceback.print_exception(error)  # our own bug, for which Python would exit with 1
    return INCOMPLETE


def _is_from_a_users_scheduler(error: BaseException) -> bool:
    scheduler = sys.modules.get("shmcons.sim.scheduler")
    return scheduler is not None and any(
        isinstance(frame.f_locals.get("self"), scheduler.Scheduler)
        and not frame.f_globals["__name__"].startswith("shmcons.")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def _dispatch(arguments: list[str]) -> int:
    named = bool(arguments) and not arguments[0].startswith("-")
    command = arguments.pop(0) if named else "run"
    if command not in COMMANDS:
        raise ValueError(f"there is no command {command!r}; choose from {', '.join(COMMANDS)}")
    parser = Parser(
        prog=f"shmcons {command}" if named else "shmcons",
        usage=None if named else "shmcons [COMMAND] [options]",
        description=COMMANDS[command] if named else _overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation that works today would break when a flag is added
    )
    parser.add_argument("--version", action="version", version=f"shmcons {__version__}")
    for requirement in linux, dependencies:
        if not requirement.has_command(command):
            parser.parse_known_args(arguments)  # answers --help and --version
            requirement.refuse(repr(command))
    module = import_module(f"shmcons.cli.{command}")
    module.configure(parser)
    options = parser.parse_args(arguments)
    if {"protocol", "schedule"} & vars(options).keys() and any(":" in argument for argument in arguments):
        sys.path.append(os.getcwd())  # the script looks for module:Class where 'python -m' would
    status: int = module.execute(options)
    return status


def _overview() -> str:
    groups = (
        "\n".join([f"{heading}:", *(f"  {name:<12}{summary}" for name, summary in commands.items())])
        for heading, commands in GROUPS.items()
    )
    return "\n\n".join([*groups, "Each command has its own --help. With no command, it is 'run':"])
