"""Adapters through which a compiled protocol calls plain Python, as its port or as one of its parts.

Compiled parts call each other through C, where only compiled code can answer them or call in.
"""

from collections.abc import Callable
from typing import Protocol

from shmcons.registers.port import Port, Proposer, Tap


class Answerer(Protocol):
    def load(self, address: int) -> int: ...
    def store(self, address: int, word: int) -> object: ...
    def fence(self) -> object: ...
    def below(self, bound: int) -> int: ...


class CallbackTap(Tap):
    def __init__(self, listener: Answerer) -> None:
        self.listener = listener

    def load(self, address: int) -> int:
        bits = self.listener.load(address)
        return bits  # noqa: RET504 - the sidecar's type for this name does the conversion

    def store(self, address: int, word: int) -> int:
        bits = word
        self.listener.store(address, bits)
        return 0

    def fence(self) -> int:
        self.listener.fence()
        return 0

    def below(self, bound: int) -> int:
        return self.listener.below(bound)

    def note_fallback(self) -> int:
        return 0


class CallbackProposer(Proposer):
    def __init__(self, function: Callable[[Port, int, int], int]) -> None:
        self.function = function

    def decide(self, port: Port, bit: int, seat: int) -> int:
        return self.function(port, bit, seat)
