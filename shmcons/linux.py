"""Says which commands and public names need Linux, and refuses them on other systems.

The handles do: they rest on files in /dev/shm, futexes and open file description locks. The package and the
command both ask here before they import a name's module.
"""

import sys
from typing import NoReturn

from shmcons.errors import IncompleteError

IS_LINUX = sys.platform == "linux"

LINUX_COMMANDS = ("propose", "peek", "lock", "once", "timeliness", "ls", "inspect", "rm")
LINUX_PACKAGES = ("blocks", "handles")


def has_command(command: str) -> bool:
    return IS_LINUX or command not in LINUX_COMMANDS


def has_module(module: str) -> bool:
    """`module` is a dotted name within the package."""
    return IS_LINUX or module.partition(".")[0] not in LINUX_PACKAGES


def is_portable(asked_for: object) -> bool:
    """Whether a real run has portable workers. Only Linux has the forked kind too."""
    return bool(asked_for) or not IS_LINUX


def refuse(what: str) -> NoReturn:
    raise IncompleteError(
        f"{what} needs Linux, as all the handles do; runs, simulations and checks work here"
    )
