"""The one gate between what runs anywhere and what needs Linux.

Real sharing needs /dev/shm, fork and open file description locks. Simulating and checking need none of them.
The package and the command both ask here before they import a name's module.
"""

import sys
from typing import NoReturn

from shmcons.errors import IncompleteError

IS_LINUX = sys.platform == "linux"

PORTABLE_COMMANDS = ("simulate", "check", "odds", "attack", "replay")
PORTABLE_NAMES = (
    *PORTABLE_COMMANDS,
    *("explore", "Algorithm", "AlgorithmPort", "Constants", "Layout", "Report", "Scheduler", "SeesValues"),
    *("Gate", "Setting"),
    *("BlockError", "Error", "IncompleteError", "LeaseLost", "SeatError", "ViolationError"),
)


def has_command(command: str) -> bool:
    return IS_LINUX or command in PORTABLE_COMMANDS


def has_name(name: str) -> bool:
    return IS_LINUX or name in PORTABLE_NAMES


def refuse(what: str) -> NoReturn:
    raise IncompleteError(f"{what} needs Linux; on this system, use {', '.join(PORTABLE_COMMANDS)}")
