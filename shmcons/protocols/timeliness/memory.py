"""The loads and stores that a monitor needs of a port, and checks on the words that it loads."""

from typing import Protocol

from shmcons.registers.damage import damaged


class Registers(Protocol):
    def load(self, address: int, /) -> int: ...

    def store(self, address: int, word: int, /) -> None: ...

    def fence(self) -> None: ...


def counter(word: int) -> int:
    """A loaded word that is about to be raised, and so must be far from overflowing."""
    if word >= 1 << 63:
        raise damaged("a count is past any that a group could reach")
    return word
