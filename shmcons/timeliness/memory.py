"""What this package needs of a port."""

from typing import Protocol


class Memory(Protocol):
    def load(self, address: int, /) -> int: ...

    def store(self, address: int, word: int, /) -> None: ...

    def fence(self) -> None: ...
