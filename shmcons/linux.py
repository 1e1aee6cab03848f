"""The one gate between what runs anywhere and what needs Linux.

Real sharing needs /dev/shm, fork and open file description locks. Simulating and checking need none of them.
The package and the command both ask here before they import a name's module.
"""

import sys
from typing import Any, NoReturn

from shmcons.errors import IncompleteError

IS_LINUX = sys.platform == "linux"

PORTABLE_COMMANDS = ("simulate", "check", "odds", "attack", "replay")
PORTABLE_NAMES = (
    *PORTABLE_COMMANDS,
    *("explore", "Algorithm", "AlgorithmPort", "Constants", "Layout", "Report", "Scheduler", "SeesValues"),
    *("BlockError", "Error", "IncompleteError", "LeaseLost", "SeatError", "ViolationError"),
)


def has_command(command: str) -> bool:
    return IS_LINUX or command in PORTABLE_COMMANDS


def has_name(name: str) -> bool:
    return IS_LINUX or name in PORTABLE_NAMES


def refuse(what: str) -> NoReturn:
    raise IncompleteError(f"{what} needs Linux; on this system, use {', '.join(PORTABLE_COMMANDS)}")


class StandIn(type):
    """A class in the place of a name that needs Linux. It serves for imports and annotations, and no more."""

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        refuse(f"shmcons.{cls.__name__}")

    def __getitem__(cls, _: Any) -> "StandIn":
        return cls

    def __getattr__(cls, method: str) -> "StandIn":
        if method.startswith("_"):
            raise AttributeError(method)
        return cls
