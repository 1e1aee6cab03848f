"""The libraries that the tools need. The handles need none, so `pip install --no-deps` is enough for them."""

from typing import NoReturn

from shmcons.errors import IncompleteError

LIBRARIES = ("cloudpickle", "greenlet", "numpy", "psutil", "rich", "scipy")
COMMANDS_WITHOUT = ("propose", "peek", "lock", "once", "ls", "inspect", "rm")


def missing() -> list[str]:
    from importlib.util import find_spec  # here, since every program that imports a handle imports this file

    return [library for library in LIBRARIES if find_spec(library) is None]


def has_command(command: str) -> bool:
    return command in COMMANDS_WITHOUT or not missing()


def refuse(what: str) -> NoReturn:
    raise IncompleteError(
        f"{what} needs libraries that are not installed; run: pip install {' '.join(missing())}"
    )
