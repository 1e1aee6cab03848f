"""What the simulator adds to a process's port: blocking waits, atomics and events."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from shmcons.algorithms.events import DEFERRED
from shmcons.algorithms.port import Answer
from shmcons.registers.port import Port
from shmcons.registers.updates import Update

if TYPE_CHECKING:
    from shmcons.sim.engine import Holder


class SimulatedDriver:
    def __init__(self, holder: "Holder", port: Port) -> None:
        self._holder, self._port = holder, port

    def wait_until(self, condition: Callable[[], Answer]) -> Answer:
        """After a try that changed nothing, another would end the same until a word that it read changes."""
        while True:
            self._holder.begin_try()
            answer = condition()
            self._holder.end_try(bool(answer))
            if answer:
                return answer

    def checkpoint(self, state: tuple[Hashable, ...]) -> None:
        pass

    def flip(self, numerator: int, denominator: int) -> bool:
        return self._port.below(denominator) < numerator

    def update(self, address: int, update: Update) -> int:
        return self._holder.update(address, update)

    def announce(self, kind: str, detail: Hashable) -> None:
        self._holder.announce(kind, detail, kind in DEFERRED)
